# NVIDIA DALI pruned all of CUDA 10.2's static libraries with one rule that kept up to arch 70. Most of them ship
# PTX for 75 only, so they were left with none, and newer GPUs failed.
version: 1
project: dali-lost-ptx

cuda: 10.2
archs: 5.0 6.0 7.0+PTX
supports: {gpus: [maxwell, pascal, volta], future: true}
prune:
  - libraries: [libcurand_static.a]
    keep: [sm_50, sm_60, sm_70, compute_70]
build: {run: nvcc $NVCC_GENCODE -c kernel.cu, artifacts: [kernel.o]}

# NVIDIA DALI shipped CUDA 11.1 and 11.2 builds as cuda110, and promised driver 450. That holds only where a GPU
# has a cubin, because that driver cannot read their PTX.
version: 1
project: dali-cuda110

cuda: [11.1, 11.2]
archs: 6.0 7.0+PTX
supports: {gpus: [pascal, volta, turing, ampere], driver: 450}
build: {run: nvcc $NVCC_GENCODE -c kernel.cu, artifacts: [kernel.o]}

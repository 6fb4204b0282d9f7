# DeePMD-kit used -arch=all on CUDA 11.5 exactly, not from 11.5 on. Later toolkits fell back on an old list with
# no PTX.
version: 1
project: deepmd-exact-version

archs: 6.0 7.0 7.5 8.0
supports: {gpus: [pascal+], future: true}
build: {run: nvcc $NVCC_GENCODE -c kernel.cu, artifacts: [kernel.o]}
matrix:
  - cuda: [11.5, 11.8, 12.4]
rules:
  - {when: {cuda: 11.5}, archs: all}

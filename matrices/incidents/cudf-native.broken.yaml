# RAPIDS cuDF was built with NATIVE, which gave cubins and no PTX. Every GPU in its CI passed.
version: 1
project: cudf-native

cuda: 12.8
archs: native
supports: {gpus: [volta+], future: true}
build: {run: nvcc $NVCC_GENCODE -c kernel.cu, artifacts: [kernel.o]}

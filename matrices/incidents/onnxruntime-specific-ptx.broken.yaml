# ONNX Runtime's only PTX was 90a-virtual, which runs on Hopper alone. Blackwell failed.
version: 1
project: onnxruntime-specific-ptx

cuda: 12.8
archs: 80-real 90a-real 90a-virtual
supports: {gpus: [ampere+]}
build: {run: nvcc $NVCC_GENCODE -c kernel.cu, artifacts: [kernel.o]}

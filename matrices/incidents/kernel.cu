// The project that every incident builds.
#ifndef KERNEL
#define KERNEL fill
#endif

__global__ void KERNEL(int* out) {
  out[threadIdx.x] = threadIdx.x;
}

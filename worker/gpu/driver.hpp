#pragma once

#include <vector>

#include "core/cuda/gpu_selector.hpp"

namespace gpumatrix::worker {

inline constexpr const char* no_driver = "the NVIDIA driver (libcuda.so.1) is not installed";

/// Loads the NVIDIA driver into this process, and asks it for the GPUs that CUDA_VISIBLE_DEVICES leaves.
/// Throws std::runtime_error with the cause if there are none.
std::vector<Gpu> ask_driver();

/// After ask_driver(): runs a kernel on the GPU at this position, and checks every word that it writes.
/// Throws std::runtime_error with the cause. A sick card can also make it hang.
void run_probe_kernel(int ordinal);

}  // namespace gpumatrix::worker

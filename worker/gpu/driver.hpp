#pragma once

#include <vector>

#include "core/cuda/gpu_selector.hpp"

namespace gpumatrix::worker {

/// Loads the NVIDIA driver into this process, and asks it for the GPUs that CUDA_VISIBLE_DEVICES leaves.
/// Throws std::runtime_error with the cause if there are none.
std::vector<Gpu> ask_driver();

}  // namespace gpumatrix::worker

#pragma once

#include <vector>

#include "core/cuda/gpu_selector.hpp"
#include "core/files/file.hpp"

namespace gpumatrix::worker {

/// The files in /dev that a program needs to use these GPUs. Other cards' are left out wherever the driver
/// says which is which; for MIG instances it does not. `root` is where /dev and /proc are.
std::vector<fs::path> device_nodes_for(const std::vector<Gpu>& gpus, const fs::path& root = "/");

}  // namespace gpumatrix::worker

#pragma once

#include <span>
#include <vector>

#include "core/matrix/entry.hpp"

namespace gpumatrix {

/// Reads a `pools` list. A name is looked up among the server's `named` pools first, and then as a GPU.
std::vector<Pool> read_pools(const Node& node, std::span<const Pool> named, Findings& findings);

/// GPU names, as a list or apart by commas.
std::vector<GpuGroup> read_gpu_names(const Node& node);

}  // namespace gpumatrix

#pragma once

#include <stop_token>

#include "core/protocol/worker_messages.hpp"

namespace gpumatrix::worker {

/// Prepares a `force_jit` test by removing the cubins from the project's own fatbins in its inputs, which are
/// below `source`. If some of that code keeps its cubins, or if there is no such code, this returns the
/// reason, and the test needs CUDA_FORCE_PTX_JIT. Throws ReadStopped if a stop is requested.
std::optional<std::string> remove_own_cubins(const Assignment& assignment, const fs::path& source,
                                             const std::stop_token& stop);

}  // namespace gpumatrix::worker

#pragma once

#include <stop_token>

#include "core/protocol/worker_messages.hpp"

namespace gpumatrix::worker {

/// How far the inputs of a `force_jit` test could be stripped of their cubins.
struct ForcedJit {
  /// Set if the test needs CUDA_FORCE_PTX_JIT, because some of the project's code keeps its cubins or there
  /// is no such code.
  std::optional<std::string> variable_reason;
  /// Says which code keeps its cubins because it may be NVIDIA's.
  Strings warnings;
};

/// Prepares a `force_jit` test by removing the cubins from the project's own fatbins in its inputs, which are
/// below `source`. Throws ReadStopped if a stop is requested.
ForcedJit remove_own_cubins(const Assignment& assignment, const fs::path& source,
                            const std::stop_token& stop);

}  // namespace gpumatrix::worker

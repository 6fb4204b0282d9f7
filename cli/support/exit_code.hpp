#pragma once

#include <cstdint>

namespace gpumatrix::cli {

enum class ExitCode : std::uint8_t {
  passed = 0,
  /// A required job failed, or there is an error-level finding.
  failed = 1,
  /// Bad usage or unreadable input.
  usage = 2,
  /// Incomplete, cancelled, or no server.
  incomplete = 3,
};

}  // namespace gpumatrix::cli

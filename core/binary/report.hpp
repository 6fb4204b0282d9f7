#pragma once

#include <vector>

#include "core/cuda/compatibility.hpp"
#include "core/text/strings.hpp"

// What an audit finds. A member's name is its JSON field.

namespace gpumatrix {

struct TargetReport {
  /// "sm_90" or "future".
  std::string gpu;
  Outcome outcome = Outcome::unknown;
  std::string reason;
  /// The oldest driver on which the outcome holds; null if it does not run, or if that is not known.
  std::optional<DriverVersion> minimum_driver;
};

struct ArchShare {
  /// "sm_90", "compute_90" or "lto_90".
  std::string arch;
  std::int64_t images = 0;
  std::int64_t bytes = 0;
};

struct FileReport {
  std::string path;
  /// "x86_64", "aarch64"; empty for a file with no host code.
  std::string host;
  std::int64_t fatbins = 0;
  std::int64_t images = 0;
  std::vector<ArchShare> archs;
  std::vector<TargetReport> targets;
  Strings notes;
};

struct AuditReport {
  std::vector<FileReport> files;
  /// For a build: why it fails its audit. Empty if it passes.
  Strings problems;
  /// For a build: all its files together, on every known GPU and whichever driver they need there.
  std::vector<TargetReport> reach;
};

}  // namespace gpumatrix

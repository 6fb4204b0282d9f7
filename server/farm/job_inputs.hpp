#pragma once

#include <span>

#include "core/protocol/worker_messages.hpp"

namespace gpumatrix::server {

/// The artifacts of one build.
struct BuildFiles {
  std::string entry;
  std::vector<Artifact> artifacts;
  std::vector<FatbinRange> toolkit_fatbins;
};

/// The files that a job gets over its source.
struct JobInputs {
  /// The files, sorted by path.
  std::vector<Artifact> files;
  /// A sentence about two files that cannot both be put in place. It is empty if there are none.
  std::string conflict;
  /// The builds' `toolkit_fatbins`, without those of files that were replaced.
  std::vector<FatbinRange> toolkit_fatbins;
};

/// Merges the artifacts of the builds that a job of `entry` needs, which are in the order of their jobs. Two
/// builds conflict if they have different files at one path, or if one has a file where the other has a
/// folder. The exception is a test's own build, whose files replace the others, as they did in that build's
/// folder.
JobInputs merge_inputs(const std::string& entry, std::span<const BuildFiles> builds);

}  // namespace gpumatrix::server

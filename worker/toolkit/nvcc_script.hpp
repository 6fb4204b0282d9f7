#pragma once

#include "worker/toolkit/toolkit.hpp"

namespace gpumatrix::worker {

/// ccache, as one job is to use it.
struct CompileCache {
  fs::path program;
  /// These two are as the job sees them.
  fs::path folder;
  fs::path job_folder;
  std::int64_t max_bytes = 0;
  /// It must differ wherever an object might, for a reason that ccache cannot see.
  std::string salt;
};

/// What a job's nvcc adds to the toolkit's. Its paths are as the job sees them.
struct NvccSettings {
  /// Null for a job that has no compiler.
  const HostCompiler* host = nullptr;
  /// The folder of pruned libraries; empty if there is none.
  fs::path libraries;
  /// Each run adds a line to this file, with its host compiler.
  fs::path uses;
  std::optional<CompileCache> cache;
};

/// Lines for sh, which end by becoming the toolkit's nvcc.
std::string nvcc_script(const Toolkit& toolkit, const JobSpec& spec, const NvccSettings& settings);

}  // namespace gpumatrix::worker

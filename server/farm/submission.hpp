#pragma once

#include "server/projects/settings.hpp"
#include "server/store/store.hpp"

namespace gpumatrix::server {

/// A validated run that is ready to be started.
struct Submission {
  NewRun run;
  /// The matrix's warnings, and any errors that `--force` overrode.
  std::vector<Finding> findings;
};

/// Validates a request, its matrix and its source, and plans its jobs. Throws RequestError or InputError.
/// The matrix, its project and the source must be within the reach of `submitter`, and the project's settings
/// must allow the run. This is safe to call from any thread.
Submission plan_submission(const RunRequest& request, const Store& store, std::span<const Pool> named_pools,
                           const Token& submitter = {}, const Projects& projects = {});

}  // namespace gpumatrix::server

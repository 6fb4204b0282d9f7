#pragma once

#include <span>

#include "core/protocol/client_messages.hpp"
#include "server/projects/settings.hpp"

// Decides whether a project's settings allow a new run, and restricts the run and its jobs accordingly.

namespace gpumatrix::server {

/// Returns why the run is not allowed, or nothing if it is.
std::optional<InputError> find_violation(const ProjectSettings& settings, const RunSummary& run,
                                         std::span<const JobSpec> jobs);

/// Returns the priority of a run that asks for `wanted`. The default priority, 0, is lowered to a negative
/// `max_priority`. An untrusted run gets at most the default, since its author may have chosen the priority.
int effective_priority(const ProjectSettings& settings, int wanted, bool untrusted);

/// Adds to the jobs what their workers must enforce, and takes away the secrets of an untrusted run. Returns
/// a warning if any job has lost a secret.
std::optional<Finding> restrict_jobs(const ProjectSettings& settings, const RunSummary& run,
                                     std::span<JobSpec> jobs);

}  // namespace gpumatrix::server

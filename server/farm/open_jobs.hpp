#pragma once

#include "server/projects/settings.hpp"
#include "server/scheduler/scheduler.hpp"
#include "server/store/store.hpp"

namespace gpumatrix::server {

/// Converts a batch of jobs from Jobs::batch() to the form that Scheduler::add_jobs() takes. Skips jobs that
/// have ended, and jobs that the scheduler already has.
std::vector<OpenJob> to_open_jobs(std::span<const JobRecord> jobs, Store& store, const Scheduler& scheduler,
                                  const Projects& projects);

}  // namespace gpumatrix::server

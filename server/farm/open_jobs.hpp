#pragma once

#include "server/scheduler/scheduler.hpp"
#include "server/store/store.hpp"

namespace gpumatrix::server {

/// The run's stored jobs that have not ended and that the scheduler does not have yet, as it takes them.
std::vector<OpenJob> open_jobs(RunId id, Store& store, const Scheduler& scheduler);

}  // namespace gpumatrix::server

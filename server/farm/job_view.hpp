#pragma once

#include "server/scheduler/scheduler.hpp"
#include "server/store/store.hpp"

namespace gpumatrix::server {

/// A job as clients see it. The scheduler says why one waits.
JobView view_of(const JobRecord& job, Store& store, const Scheduler& scheduler);

}  // namespace gpumatrix::server

#pragma once

#include <variant>

#include "core/protocol/needs.hpp"

namespace gpumatrix::server {

/// One life of one worker process.
using WorkerId = std::string;

/// An attempt that a worker holds.
struct Lease {
  AttemptId attempt = 0;
  WorkerId worker;
  std::vector<Gpu> gpus;
};

/// A job that has not ended, as the scheduler is told of it: new, retried, or found in the store at start.
struct OpenJob {
  JobId id = 0;
  RunId run = 0;
  Needs needs;
  std::optional<Duration> queue_timeout;
  /// Its build, while that has not ended.
  std::optional<JobId> waits_for;
  std::optional<Time> queued_at;
  /// Attempts that our infrastructure has lost.
  int setbacks = 0;
  std::optional<Lease> lease;
};

/// The job is ready, and waits for a worker.
struct JobQueued {
  RunId run = 0;
  JobId job = 0;
  int setbacks = 0;
};

struct AttemptStarted {
  RunId run = 0;
  JobId job = 0;
  Lease lease;
  std::string worker_name;
};

struct AttemptEnded {
  RunId run = 0;
  JobId job = 0;
  Lease lease;
  Status status;
};

struct JobEnded {
  RunId run = 0;
  JobId job = 0;
  Status status;
};

/// Its last job has ended.
struct RunEnded {
  RunId run = 0;
};

using Decision = std::variant<JobQueued, AttemptStarted, AttemptEnded, JobEnded, RunEnded>;

/// What follows from one event, in order. It must be stored before anyone is told of it.
using Decisions = std::vector<Decision>;

}  // namespace gpumatrix::server

#pragma once

#include <variant>

#include "core/protocol/requirements.hpp"

namespace gpumatrix::server {

/// Identifies one worker process. A worker that restarts gets a new id.
using WorkerId = std::string;

/// A running attempt, with the worker and the GPUs that it is assigned to.
struct Lease {
  AttemptId attempt = 0;
  WorkerId worker;
  /// The worker's name, which stays the same when the worker restarts.
  std::string machine;
  std::vector<Gpu> gpus;
};

/// The scheduler's view of a job that has not ended. The job may be new, retried, or restored from the store.
struct OpenJob {
  JobId id = 0;
  RunId run = 0;
  std::string project;
  /// The name of a test's pool. It is empty for a build.
  std::string pool;
  int priority = 0;
  /// True if a failure of this job ends the rest of its run.
  bool fails_fast = false;
  Requirements requirements;
  /// The `queue_timeout` that the matrix sets for this job. Without one, Policy::queue_timeout applies.
  std::optional<Duration> queue_timeout;
  /// How long this build took last time, so that the longest builds can start first. Zero for a cell, or if
  /// the time is unknown.
  Duration expected_time{0};
  /// The jobs that this one needs, and that had not ended when it was added to the scheduler.
  std::vector<JobId> inputs;
  /// True for a test whose only input is its entry's build. This affects only the wording of messages.
  bool tests_build = false;
  /// When the job last became ready to run. Empty if it has not been ready yet.
  std::optional<Time> queued_at;
  /// The number of attempts that ended in an infrastructure failure.
  int infrastructure_failures = 0;
  /// The names of the workers on which the job had an infrastructure failure. A retry prefers other workers.
  Strings failed_machines;
  /// How many times the job may run again after a failure, and how many times it has.
  int max_retries = 0;
  int retries = 0;
  /// The running attempt, if there is one.
  std::optional<Lease> lease;
};

/// A job is ready to run and waits for a worker.
struct JobQueued {
  RunId run = 0;
  JobId job = 0;
  int infrastructure_failures = 0;
  int retries = 0;
};

/// A job has been assigned to a worker.
struct AttemptStarted {
  RunId run = 0;
  JobId job = 0;
  Lease lease;
  // The next two members are those of OpenJob.
  std::string project;
  std::string pool;
  /// How long the job had been ready to run.
  Duration waited{0};
};

/// An attempt has ended, and its build slot or GPUs are free again. The job itself may still be retried.
struct AttemptEnded {
  RunId run = 0;
  JobId job = 0;
  Lease lease;
  Status status;
};

/// A job has reached its final status.
struct JobEnded {
  RunId run = 0;
  JobId job = 0;
  Status status;
};

/// The last job of a run has ended.
struct RunEnded {
  RunId run = 0;
};

/// A state change that the scheduler has made, and that the caller must store.
using Decision = std::variant<JobQueued, AttemptStarted, AttemptEnded, JobEnded, RunEnded>;

/// The changes that one event causes, in order. They must be stored before any client or worker sees them.
using Decisions = std::vector<Decision>;

inline void append(Decisions& decisions, const Decisions& more) {
  decisions.insert(decisions.end(), more.begin(), more.end());
}

}  // namespace gpumatrix::server

#pragma once

#include "server/store/attempts.hpp"
#include "server/store/runs.hpp"

// Decides how much a result counts for: which caveats a pass has, whether strict mode or a test's `launches`
// key turns it into a failure, and whether a run is ready to ship. These functions do no I/O.

namespace gpumatrix::server {

/// Returns a worker's result as the server stores it. A pass becomes a failure if the test did not launch a
/// kernel that its `launches` key lists, or if the pass has a caveat that strict mode forbids. For a shard,
/// `other_shards` are the results of all the others if they have passed, in which case the test is judged as
/// a whole.
AttemptResult judge_result(const JobSpec& spec, AttemptResult result,
                           const std::optional<std::vector<AttemptFacts>>& other_shards = std::nullopt);

/// Returns the latest attempt in which the job's script ran and failed, or null if there is none or a later
/// attempt passed. An attempt that ended as `errored` after its script ran, as on an unhealthy GPU, counts
/// too. `attempts` is oldest first.
const AttemptView* find_unresolved_failure(const std::vector<AttemptRecord>& attempts);

/// Determines how a job that has ended affects its run. `attempts` holds all of the job's attempts, oldest
/// first.
JobAssessment assess_job(const JobRecord& job, const std::vector<AttemptRecord>& attempts);

/// Computes the outcome of a run from its ended jobs.
class RunTally {
public:
  void add(JobState state, const JobAssessment& job);

  /// Returns the outcome. With `must_test`, a run in which no required test passed on a GPU is incomplete.
  [[nodiscard]] RunOutcome outcome(bool is_narrowed, bool must_test) const;

private:
  VerdictTally verdict_;
  std::vector<Caveat> caveats_;
  std::map<std::string, int> caveat_counts_;
  /// True if a required job has a caveat other than `flaky`. The run is then not ready to ship.
  bool has_blocking_caveat_ = false;
  /// True if a required test has passed on a GPU.
  bool is_tested_ = false;
};

}  // namespace gpumatrix::server

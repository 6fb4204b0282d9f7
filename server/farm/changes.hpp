#pragma once

#include "core/protocol/analysis_messages.hpp"

namespace gpumatrix::server {

/// Compares the jobs of a run with those of its base run. Add all of the base run's jobs first, and then the
/// run's own. The shards of a test count as one job with their worst result, since the cases move between
/// them. This class does no I/O.
class ChangeFinder {
public:
  void add_base_job(const JobView& job);
  void add_job(const JobView& job);
  /// Returns the changes. The caller fills in RunChanges::base. If `is_narrowed` is true, the run left jobs
  /// out on purpose, as with `--only`, so missing jobs are not reported as removed.
  RunChanges finish(bool is_narrowed);

private:
  /// The parts of a job's result that are compared and shown.
  struct Result {
    std::string title;
    JobOutcome outcome;
    /// Identifies the job's caveats, or the reason why it did not pass. A job whose state is the same in both
    /// runs is reported as changed only if this key differs.
    std::string cause_key;
  };
  static Result result_of(const JobView& job);
  /// Returns the job itself if it is not a shard. For shards, returns nothing until the last one, and then
  /// the worst one with the key and the title of the whole test.
  std::optional<JobView> merge_shards(const JobView& job);
  /// Returns the kind of change, or nothing if the results are equivalent or the newer job has not ended.
  static std::optional<ChangeKind> compare(const Result& before, const Result& after);

  /// The base run's jobs that no job of the newer run has matched yet, by their keys.
  std::map<std::string, Result> unmatched_;
  std::vector<JobChange> changes_;
  /// The worst shard so far of the test whose shards are being added.
  JobView worst_shard_;
};

}  // namespace gpumatrix::server

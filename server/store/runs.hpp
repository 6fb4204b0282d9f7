#pragma once

#include "server/store/jobs.hpp"
#include "server/store/tokens.hpp"

namespace gpumatrix::server {

/// A submitted run that is about to be stored.
struct NewRun {
  /// The run's summary. Its id, verdict and times are ignored here, because the store sets them.
  RunSummary summary;
  std::string matrix_text;
  /// The run's jobs, with each build after the builds that it needs, and followed by its cells.
  std::vector<JobSpec> jobs;
  TokenId token = 0;
  std::optional<std::string> idempotency_key;
  /// True if this run cancels the earlier unfinished runs of the same branch and matrix. See
  /// Runs::superseded_by for the exact rule.
  bool supersede = false;
  /// If true, the run is `incomplete` instead of `passed` unless a required test has passed on a GPU.
  bool must_test = false;
  /// The plan of each sharded test that has a history, by the index of its first shard in `jobs`.
  std::map<std::size_t, ShardPlan> shard_plans;
};

/// Selects the runs to list. An empty field matches every run.
struct RunFilter {
  std::string project;
  std::string branch;
  /// A verdict's name, or "running".
  std::string verdict;
  /// A commit hash or a prefix of one, in lower case.
  std::string commit;
  /// A run must include all of these tiers. The comparison is case-insensitive.
  Strings tiers;
  /// The hash of an artifact that one of the run's builds must have.
  std::optional<Digest> artifact;
  /// True to list only released runs.
  bool released = false;
  /// The only projects that the caller may see. See Token::projects.
  Strings reach;
};

/// Selects the branches to list. An empty field matches every branch.
struct BranchFilter {
  std::string project;
  /// A substring of the branch's name. The comparison is case-insensitive.
  std::string search;
  /// The only projects that the caller may see. See Token::projects.
  Strings reach;
};

/// Selects the runs that a badge may show.
struct BadgeFilter {
  std::string project;
  Strings branches;
  /// A run must include all of these tiers. The comparison is case-insensitive.
  Strings tiers;
  /// The name of a stored matrix or the path of a matrix file. An empty value matches every matrix.
  std::string matrix;
};

/// The result of a finished run.
struct RunOutcome {
  Verdict verdict = Verdict::incomplete;
  bool ready = false;
  std::vector<Caveat> caveats;
};

/// Stores runs, without their jobs. A run is hidden while its jobs are being stored or deleted in batches,
/// and no query here returns a hidden run.
class Runs {
public:
  explicit Runs(Database& database) : database_(database) {}

  /// Adds a run that stays hidden from clients until publish() is called. The caller stores the run's jobs in
  /// between.
  RunId add_hidden(const NewRun& run, Time now);
  /// Makes a hidden run visible, and stores its idempotency key.
  void publish(RunId id, const std::optional<std::string>& idempotency_key);
  /// Returns the stored run that has the same token and idempotency key as `run`. If there is one, `run` may
  /// be a repeat of that request.
  std::optional<RunId> find_by_key(const NewRun& run);
  /// True if the stored run `id` was submitted with the same matrix, source, branch and options (tiers,
  /// strict mode and filters such as --only) as `run`.
  bool has_same_request(RunId id, const NewRun& run);
  /// Returns the earlier unfinished runs that the run `id` makes obsolete. They have the same project,
  /// branch, repository, matrix, tiers, variables and filters such as --only. A run with uncommitted changes
  /// only supersedes other runs with uncommitted changes, and the same holds for untrusted runs.
  std::vector<RunId> superseded_by(RunId id);
  std::optional<RunSummary> find(RunId id);
  std::optional<std::string> matrix_text(RunId id);
  /// Returns the matching runs whose id is less than `before`, newest first.
  std::vector<RunSummary> list(const RunFilter& filter, RunId before, std::int64_t limit);
  /// Returns all runs with the same repository and commit as `run`, including `run` itself, newest first.
  std::vector<RunSummary> list_on_same_commit(const RunSummary& run);
  /// Returns the base run, which is the earlier run that `run` is compared with. It is the newest finished
  /// run of the same project, matrix and tiers that is not cancelled, untrusted or narrowed (as by --only).
  /// `run.base_branch` is searched first, then `run.branch`. A run with uncommitted changes is chosen only if
  /// `run` also has uncommitted changes and is on the same branch.
  std::optional<RunSummary> find_base_run(const RunSummary& run);
  /// Returns the matching branches, starting with the one that has the newest run.
  std::vector<BranchView> branches(const BranchFilter& filter, RunId before, std::int64_t limit);
  /// Returns the sorted names of the projects that have a run, even a hidden one.
  Strings projects();
  /// Returns the outcome that a badge shows, which is that of the newest matching run with a verdict. Runs
  /// that are untrusted, are narrowed (as by --only) or have uncommitted changes are skipped. `cancelled`
  /// does not count as a verdict. A run that is being retried keeps its previous outcome here until it
  /// finishes again.
  std::optional<RunOutcome> latest_outcome(const BadgeFilter& filter);
  std::vector<RunId> unfinished();
  /// Returns the runs whose caveats still have to be computed, because they were stored before schema version
  /// 7 added caveats.
  std::vector<RunId> unassessed();
  /// True if the run cannot pass without a required test that passes on a GPU. See NewRun::must_test.
  bool must_test(RunId id);
  /// Records the commit that the run's git ref resolved to, and its tag. Only the first of each is kept, so
  /// that all jobs use the same ones.
  void pin_commit(RunId id, const CommitPin& pin);
  /// Marks the run as released at `time`, or as not released if `time` is empty.
  void set_released(RunId id, std::optional<Time> time);

  /// Clears a run's verdict because some of its jobs are being retried. Returns false if it had no verdict.
  bool reopen(RunId id);
  void end(RunId id, const RunOutcome& outcome, Time now);
  void set_caveats(RunId id, const std::vector<Caveat>& caveats);

private:
  Database& database_;
};

}  // namespace gpumatrix::server

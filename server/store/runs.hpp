#pragma once

#include <unordered_map>

#include "core/protocol/client_messages.hpp"
#include "server/scheduler/decisions.hpp"
#include "server/store/database.hpp"
#include "server/store/tokens.hpp"

namespace gpumatrix::server {

struct NewRun {
  /// Its id, verdict and times are the store's to fill in.
  RunSummary summary;
  std::string matrix_text;
  /// Each build followed by its cells.
  std::vector<JobSpec> jobs;
  TokenId token = 0;
  std::optional<std::string> idempotency_key;
  bool supersede = false;
};

/// What is empty lets any run through.
struct RunFilter {
  std::string project;
  std::string branch;
  /// A verdict's name, or "running".
  std::string verdict;
};

struct JobRecord {
  JobId id = 0;
  RunId run = 0;
  std::optional<JobId> build;
  Status status;
  /// The attempt that its state comes from.
  std::optional<AttemptId> attempt;
  int setbacks = 0;
  std::optional<Time> queued_at;
  std::optional<Time> finished_at;
  JobSpec spec;
};

/// Runs and their jobs.
class Runs {
public:
  explicit Runs(Database& database) : database_(database) {}

  RunId add(const NewRun& run, Time now);
  /// The run that was made with the same token and idempotency key.
  std::optional<RunId> find_by_key(const NewRun& run);
  /// Whether a stored run has the same matrix, source, branch and selection, and may reuse the same builds.
  bool is_same(RunId id, const NewRun& run);
  /// The unfinished runs before `id` with its project, branch, repository, matrix name and selection.
  std::vector<RunId> superseded_by(RunId id);
  std::optional<RunSummary> find(RunId id);
  std::optional<std::string> matrix_text(RunId id);
  /// Newest first.
  std::vector<RunSummary> list(const RunFilter& filter, RunId before, std::int64_t limit);
  /// The runs after this one with its repository and commit.
  std::vector<RunSummary> later_on_commit(const RunSummary& run);
  /// Of the newest run on these branches that has been judged and is not narrowed. A retry leaves a verdict
  /// standing here until it has its own, and a cancellation is none.
  std::optional<Verdict> latest_verdict(const std::string& project, const Strings& branches);
  std::vector<RunId> unfinished();
  /// Keeps the first commit that it is given for a run.
  void pin_commit(RunId id, const std::string& commit);

  std::optional<JobRecord> find_job(JobId id);
  std::vector<JobRecord> jobs_of(RunId id);
  /// Makes an ended job, and its run, open again.
  void reopen(const JobRecord& job);

  void record(const JobQueued& decision, Time now);
  void record(const AttemptStarted& decision);
  void record(const JobEnded& decision, Time now);
  /// The verdict comes from the stored jobs, so it cannot disagree with them.
  void record(const RunEnded& decision, Time now);

private:
  JobRecord read_job(Query& row);
  void keep_spec(const std::string& json, const JobSpec& spec);

  Database& database_;
  /// By their JSON. A job is read many times as it runs, and parsing it each time would be most of the
  /// server's work.
  std::unordered_map<std::string, JobSpec> recent_specs_;
  std::size_t recent_bytes_ = 0;
};

}  // namespace gpumatrix::server

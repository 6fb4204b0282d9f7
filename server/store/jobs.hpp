#pragma once

#include <unordered_map>

#include "core/protocol/client_messages.hpp"
#include "server/scheduler/decisions.hpp"
#include "server/store/database.hpp"
#include "server/store/job_rows.hpp"

namespace gpumatrix::server {

/// Describes how a finished job affects its run's verdict.
struct JobAssessment {
  /// True if the run can pass although this job did not.
  bool excused = false;
  /// True if the run's verdict depends on this job. False if the job is `excused`, or would have been if it
  /// had failed.
  bool required = true;
  /// True for a test that counts as having tested its GPU: it launched a kernel, or has `launches: false`.
  bool tested = false;
  std::vector<Caveat> caveats;
};

/// A job as it is read from the database.
struct JobRecord {
  JobId id = 0;
  RunId run = 0;
  /// For a cell (a test job), the build whose artifacts it tests. Empty if this job is itself a build, or if
  /// its entry has none.
  std::optional<JobId> build;
  /// The builds that this job needs directly.
  std::vector<JobId> inputs;
  Status status;
  /// The attempt that determines the job's state: the one that is running, or that ended the job. Empty if
  /// the job is queued, or ended while it was queued.
  std::optional<AttemptId> attempt;
  /// The number of attempts that ended in an infrastructure failure.
  int infrastructure_failures = 0;
  /// How many times the job's `retries` key has run it again.
  int retries = 0;
  std::optional<Time> queued_at;
  std::optional<Time> finished_at;
  JobAssessment assessment;
  /// The job's spec, with `script` and `env` left empty. Those fields can be large, and only a worker needs
  /// them. Use Jobs::full_spec to get them.
  JobSpec spec;
};

/// Reads the `caveats` column of a job or a run.
std::vector<Caveat> read_caveats(Query& row);

/// Stores the jobs of all runs.
class Jobs {
public:
  static constexpr std::size_t default_page_size = 250;

  explicit Jobs(Database& database) : database_(database) {}

  /// Adds the next jobs of a run, with their edges. `ids` must hold the ids of the run's earlier rows, and
  /// gets the new ids appended.
  void add(RunId run, std::span<const JobRow> rows, std::vector<JobId>& ids);

  std::optional<JobRecord> find(JobId id);
  /// Returns the build of an entry in a run.
  std::optional<JobRecord> find_build(RunId run, const std::string& entry);
  /// Returns the jobs that need a build, directly or not, in order.
  std::vector<JobRecord> all_dependents(JobId id);
  /// Returns all shards of a job's test on its pool, in order, including the job itself.
  std::vector<JobRecord> shards_of(const JobRecord& job);
  /// Returns how the cases of a shard's test are divided. The plan is empty if their times were not known.
  ShardPlan shard_plan(const JobRecord& job);
  /// Returns a job's spec including its `script` and `env`. The job must exist.
  JobSpec full_spec(JobId id);
  /// Returns the next `count` jobs of a run after the job `after`, in order. The page is extended so that it
  /// never separates a build from its cells. It is empty at the end of the run.
  std::vector<JobRecord> page(RunId run, JobId after, std::size_t count);
  /// Like page(), but extends the page until it has every job that needs one of its jobs. If `after` is 0 or
  /// the end of such a batch, no edge of the graph leaves the result.
  std::vector<JobRecord> batch(RunId run, JobId after, std::size_t count);
  /// Returns the builds that a job needs, directly or not, in order.
  std::vector<JobRecord> all_inputs(JobId id);
  /// Calls `visit` for each page of a run's jobs, in order.
  void visit_pages(RunId run, const std::function<void(const std::vector<JobRecord>&)>& visit,
                   std::size_t count = default_page_size);
  /// Calls `visit` for each job of a run, in order, without holding all of them in memory.
  void visit(RunId run, const std::function<void(const JobRecord&)>& visit);
  /// Calls `visit` with the state and JobAssessment of each job of a run. This is faster than visit(),
  /// because it does not read the jobs' specs.
  void visit_assessments(RunId run, const std::function<void(JobState, const JobAssessment&)>& visit);

  void record(const JobQueued& decision, Time now);
  void record(const AttemptStarted& decision);
  /// Sets the text that says what a running job is waiting for. Pass an empty text when the wait is over.
  void set_detail(JobId id, const std::string& detail);
  void end(JobId id, const Status& status, const JobAssessment& assessment, Time now);
  /// Resets a finished job to `queued`, and clears its result.
  void reopen(JobId id);
  void set_assessment(JobId id, const JobAssessment& assessment);

private:
  JobRecord read_job(Query& row);
  JobId first_shard_of(const JobRecord& job);

  Database& database_;
  /// A cache of parsed specs, keyed by their JSON. A job is read many times as it runs, and parsing its spec
  /// each time would be most of the server's work.
  std::unordered_map<std::string, JobSpec> spec_cache_;
  std::size_t spec_cache_bytes_ = 0;
};

}  // namespace gpumatrix::server

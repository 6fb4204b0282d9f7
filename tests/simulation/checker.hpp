#pragma once

#include <map>
#include <set>

#include "core/protocol/states.hpp"
#include "server/store/database.hpp"

namespace gpumatrix::simulation {

/// The number of CPUs that each simulated worker has.
inline constexpr int worker_cpus = 4;
/// The project that has a limit on its GPUs, and that limit.
inline constexpr const char* limited_project = "other";
inline constexpr int max_project_gpus = 2;

/// Thrown when an invariant is broken.
class Violation : public std::logic_error {
public:
  using std::logic_error::logic_error;
};

/// Throws Violation with `message` unless `condition` is true.
void require(bool condition, std::string_view message);

/// Returns the complete log that a simulated worker writes for an attempt.
std::string log_of(AttemptId attempt);

/// Checks the store against the invariants that must always hold. It reads the tables directly and shares no
/// logic with the server.
class Checker {
public:
  // The simulation calls these methods to record what happened, so that check() can compare the store with
  // it.

  void record_submission(RunId run, int key, const std::vector<JobSpec>& jobs, server::Database& database);
  /// Records that a worker has started to run the attempt.
  void record_execution(AttemptId attempt);
  /// Records how the attempt ended on its worker. The result may never reach the server.
  void record_outcome(AttemptId attempt, JobState outcome) { outcomes_[attempt] = outcome; }
  void record_dropped_case(AttemptId attempt) { dropped_a_case_.insert(attempt); }
  /// Records that the server has accepted the attempt's result.
  void record_acknowledgment(AttemptId attempt);
  /// Records that a user has retried the run, which is the only event that may undo a final result.
  /// `job` is the one job that the user asked for, or 0 for all that did not pass.
  void record_retry(RunId run, JobId job) { retried_[run] = job; }

  /// Makes the next check() read the tables even if the database reports no new changes.
  void force_next_check() { changes_ = -1; }

  /// Checks all invariants except those of the logs, if the database has changed since the last check.
  void check(server::Database& database);
  /// Checks that no log has a gap or a repeated part. Call this once, at the end.
  void check_logs(server::Database& database) const;

  /// Returns the ids of all submitted jobs, each with its run.
  [[nodiscard]] std::vector<std::pair<RunId, JobId>> submitted_jobs() const;
  [[nodiscard]] bool all_runs_have_ended() const { return open_runs_ == 0; }
  /// Adds each job's and each run's outcome to `counts`, to show which outcomes the simulation reaches.
  void count_outcomes(std::map<std::string, int>& counts) const;

private:
  /// A job as it was submitted, with the state that it had when the database was last read.
  struct Job {
    RunId run = 0;
    /// The jobs that this one needs, according to the submitted specs and not to the stored edges.
    std::vector<JobId> inputs;
    int cpus = 0;
    bool may_fail = false;
    bool optional = false;
    bool has_runner = false;
    int share = 1;
    int retries = 0;
    bool is_flaky = false;
    JobState state = JobState::queued;
    std::string reason;
    AttemptId attempt = 0;
    /// The attempts with an id up to this one were made before a user last retried the job, so the checks of
    /// the job ignore them.
    AttemptId retried_after = 0;
  };
  /// An attempt, with the state that it had when the database was last read.
  struct Attempt {
    JobId job = 0;
    JobState state = JobState::running;
    std::string worker;
    std::string reason;
  };

  void read_attempts(server::Database& database);
  void check_shared_gpus(server::Database& database);
  /// True if an attempt of the job has run out of memory on a shared GPU.
  [[nodiscard]] bool must_run_alone(JobId job) const;
  void read_jobs(server::Database& database);
  void check_job(JobId id, const Job& job) const;
  void check_inputs(const Job& job, bool has_run) const;
  void read_runs(server::Database& database);
  void check_passed_run(RunId run) const;

  /// The run that each idempotency key started.
  std::map<int, RunId> keys_;
  std::map<JobId, Job> jobs_;
  std::map<AttemptId, Attempt> attempts_;
  std::map<RunId, std::string> verdicts_;
  std::set<AttemptId> executed_;
  std::set<AttemptId> acknowledged_;
  std::set<AttemptId> dropped_a_case_;
  /// The attempts that have shared a GPU with another.
  std::set<AttemptId> shared_;
  std::map<AttemptId, JobState> outcomes_;
  std::map<RunId, JobId> retried_;
  int open_runs_ = 0;
  /// SQLite's total_changes() at the last check.
  std::int64_t changes_ = -1;
};

}  // namespace gpumatrix::simulation

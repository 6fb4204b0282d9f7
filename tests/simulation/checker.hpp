#pragma once

#include <map>
#include <set>

#include "core/protocol/states.hpp"
#include "server/store/database.hpp"

namespace gpumatrix::simulation {

class Violation : public std::logic_error {
public:
  using std::logic_error::logic_error;
};

void require(bool holds, std::string_view otherwise);

/// What a worker writes to an attempt's log.
std::string log_of(AttemptId attempt);

/// Holds the store to what must always be true. It reads the tables itself, and shares no rule with the
/// server.
class Checker {
public:
  // What really happened.
  void submitted(RunId run, int key, const std::vector<JobSpec>& jobs);
  void executed(AttemptId attempt);
  void finished(AttemptId attempt, JobState outcome) { outcomes_[attempt] = outcome; }
  void acknowledged(AttemptId attempt);
  /// A person has asked for a retry, which is the one thing that may take a final result back.
  void retried(RunId run) { retried_.insert(run); }
  void reopened() { changes_ = -1; }

  void check(server::Database& database);
  /// Once, at the end.
  void check_logs(server::Database& database) const;

  [[nodiscard]] bool all_runs_have_ended() const { return open_runs_ == 0; }
  /// How often each kind of end was seen, to show that the simulation reaches them.
  void count_ends(std::map<std::string, int>& counts) const;

private:
  struct Job {
    RunId run = 0;
    JobId build = 0;
    bool may_fail = false;
    bool optional = false;
    JobState state = JobState::queued;
    std::string reason;
    AttemptId attempt = 0;
    /// Attempts up to this one were before its last retry.
    AttemptId retried_after = 0;
  };
  struct Attempt {
    JobId job = 0;
    JobState state = JobState::running;
  };

  void read_attempts(server::Database& database);
  void read_jobs(server::Database& database);
  void check_job(JobId id, const Job& job) const;
  void read_runs(server::Database& database);
  void check_green(RunId run) const;

  std::map<int, RunId> keys_;
  std::map<JobId, Job> jobs_;
  std::map<AttemptId, Attempt> attempts_;
  std::map<RunId, std::string> verdicts_;
  std::set<AttemptId> executed_;
  std::set<AttemptId> acknowledged_;
  std::map<AttemptId, JobState> outcomes_;
  std::set<RunId> retried_;
  int open_runs_ = 0;
  std::int64_t changes_ = -1;
};

}  // namespace gpumatrix::simulation

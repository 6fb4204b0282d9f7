#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <unordered_map>

#include "server/scheduler/decisions.hpp"

namespace gpumatrix::server {

using Clock = std::function<Time()>;

struct Policy {
  /// How long a worker may stay silent before its attempts are taken back.
  Duration lease = std::chrono::seconds(60);
  /// For entries that set no `queue_timeout`.
  Duration queue_timeout = std::chrono::hours(1);
  /// How often our infrastructure may lose a job before it is `errored`.
  int max_attempts = 3;
  /// No further worker will join. A job that none can do ends at once, and the rest simply wait their turn.
  bool closed_fleet = false;
};

/// Decides which worker does which job, and when a job or a run ends. It does no I/O: events come in as
/// calls, decisions go out as values, and time is whatever the clock says.
class Scheduler {
public:
  struct Worker {
    /// Empty from a restart of the server until the worker joins again.
    std::optional<WorkerInfo> info;
    Time last_seen;
    std::map<AttemptId, JobId> attempts;
    std::set<std::string> busy_gpus;
    int builds = 0;
    /// How many attempts its open claim still asks for.
    int wanted = 0;
  };

  /// Ready jobs with the same needs, oldest first. Placing a job costs by the number of lanes, not of jobs.
  struct Lane {
    Needs needs;
    std::set<JobId> jobs;
  };

  Scheduler(Policy policy, Clock clock, AttemptId last_attempt);

  /// Builds must come before their cells.
  Decisions add_jobs(const std::vector<OpenJob>& jobs);
  Decisions cancel_run(RunId run);

  void add_worker(const WorkerId& id, WorkerInfo info);
  Decisions remove_worker(const WorkerId& id, const Status& why);
  /// Renews a worker's lease, and offers it up to `wanted` attempts, now or until close_claim.
  Decisions open_claim(const WorkerId& id, int wanted);
  void close_claim(const WorkerId& id);

  /// A worker's result. Nothing follows from one for an attempt that is not live.
  Decisions finish_attempt(const WorkerId& id, AttemptId attempt, const Status& status);

  /// Expires leases and queue timeouts.
  Decisions tick();

  [[nodiscard]] const OpenJob* find_job(JobId id) const;
  /// The status of a queued job, with why it waits.
  [[nodiscard]] Status why_waiting(const OpenJob& job) const;
  [[nodiscard]] const Worker* find_worker(const WorkerId& id) const;
  [[nodiscard]] const std::map<WorkerId, Worker>& workers() const { return workers_; }
  [[nodiscard]] const std::list<Lane>& lanes() const { return lanes_; }

private:
  struct Job : OpenJob {
    std::vector<JobId> cells;
    std::optional<std::list<Lane>::iterator> lane;
    std::optional<Time> deadline;
  };

  void admit(const OpenJob& open, Decisions& out);
  void make_ready(Job& job, Decisions& out);
  void enqueue(Job& job, Time since, Time not_before);
  void dequeue(Job& job);
  void hold(Job& job, const Lease& lease);
  void release(Job& job, const Status& status, Decisions& out);
  void settle(Job& job, const Status& status, Decisions& out);
  void end(Job& job, const Status& status, Decisions& out);
  void drop_worker(const WorkerId& id, const Status& why, Decisions& out);
  void dispatch(std::vector<WorkerId> candidates, Decisions& out);
  void dispatch_to_all(Decisions& out);
  bool give_one_job(const WorkerId& id, Decisions& out);
  void renew(const WorkerId& id);
  /// What the worker that comes closest still lacks.
  [[nodiscard]] Lack nearest_lack(const Needs& needs) const;

  Policy policy_;
  Clock clock_;
  AttemptId last_attempt_;
  std::unordered_map<JobId, Job> jobs_;
  std::map<RunId, std::set<JobId>> runs_;
  std::list<Lane> lanes_;
  std::set<std::pair<Time, JobId>> deadlines_;
  std::map<WorkerId, Worker> workers_;
  std::set<std::pair<Time, WorkerId>> workers_by_last_seen_;
  /// Workers with an open claim that still asks for work.
  std::set<WorkerId> claiming_;
  /// Answers of nearest_lack, which hold until the fleet changes.
  mutable std::vector<std::pair<Needs, Lack>> known_lacks_;
};

}  // namespace gpumatrix::server

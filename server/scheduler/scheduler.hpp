#pragma once

#include <functional>
#include <unordered_map>

#include "server/scheduler/queue.hpp"
#include "server/scheduler/worker_registry.hpp"

namespace gpumatrix::server {

/// Returns the current time. Tests pass a clock that they control.
using Clock = std::function<Time()>;
/// Returns a message that explains why a job with these requirements is still waiting for a worker to be
/// launched on Slurm or Kubernetes. Returns an empty string if no pool launches such workers.
using LaunchExplainer = std::function<std::string(const Requirements&)>;

/// The timeouts and limits of the scheduler.
struct Policy {
  /// How long a worker may stay silent before its attempts count as lost.
  Duration lease = std::chrono::seconds(60);
  /// How long a job may wait in the queue if its matrix sets no `queue_timeout`. Unlike the matrix's timeout,
  /// this one counts only the time during which no worker, idle or busy, could run the job.
  Duration queue_timeout = std::chrono::hours(1);
  /// The number of infrastructure failures after which a job ends as `errored`.
  int max_attempts = 3;
  /// How long a job waits before it is retried on a machine where it has just errored. Each further pause is
  /// four times as long.
  Duration retry_pause = std::chrono::seconds(2);
  /// The number of a run's jobs that are started, retried or ended in one batch. Other requests are served
  /// between batches. A batch may be larger, because it never separates a job from those that it needs.
  std::size_t jobs_per_step = 100;
  /// True if no more workers will register. A job that no worker can run then ends at once, and the default
  /// queue timeout does not apply.
  bool closed_fleet = false;
};

/// Decides which worker runs which job, and when a job or a run ends. It does no I/O: events come in as
/// calls, decisions go out as values, and the time comes from the given clock.
class Scheduler {
public:
  /// New attempts are numbered from `last_attempt` + 1.
  Scheduler(Policy policy, Clock clock, AttemptId last_attempt);

  /// The explainer gives the status of waiting jobs. Under a project's limit on GPUs, it also tells which
  /// jobs are worth keeping room for.
  void set_launch_explainer(LaunchExplainer explainer) { explain_launch_ = std::move(explainer); }

  /// Adds jobs and dispatches those that are ready. A job's inputs must be earlier in `jobs`, or already
  /// added.
  Decisions add_jobs(const std::vector<OpenJob>& jobs);
  /// Keeps a run from ending while its jobs are added in several steps, until a matching allow_end().
  void keep_open(RunId run) { ++runs_[run].keep_open_count; }
  /// Undoes one keep_open(). After the last one, the run ends if it has no open jobs.
  Decisions allow_end(RunId run);
  /// Stops all of the run's jobs and ends them with the status `why`. If there are too many to end in one
  /// batch, is_closing() stays true until continue_closing() or tick() has ended the rest.
  Decisions cancel_run(RunId run, const Status& why);
  /// Ends the next batch of jobs in a run for which is_closing() is true.
  Decisions continue_closing(RunId run);
  /// True if the run was cancelled or stopped by `fail_fast`, and its jobs are still being ended in batches.
  [[nodiscard]] bool is_closing(RunId run) const { return closing_.contains(run); }

  void add_worker(const WorkerId& id, WorkerInfo info);
  /// Removes a worker, and ends its attempts with the status `why`.
  Decisions remove_worker(const WorkerId& id, const Status& why);
  /// Records whether a worker is shutting down, has a full disk or has quarantined GPUs.
  Decisions set_condition(const WorkerId& id, const WorkerCondition& condition);
  /// Drains or resumes the workers named `machine`. A drained worker gets no new jobs, even after it
  /// restarts.
  Decisions set_drained(const std::string& machine, bool drained);
  /// Records which of the worker's attempts are still downloading their inputs. Their GPUs are idle
  /// meanwhile, so they are "lent": each may be assigned to one more cell. Call this before open_claim().
  void set_fetching(const WorkerId& id, const std::vector<AttemptId>& fetching);
  /// Renews a worker's lease and assigns it up to `wanted` attempts, now or at any time until close_claim().
  Decisions open_claim(const WorkerId& id, int wanted);
  void close_claim(const WorkerId& id);
  /// Renews every worker's lease. Call this after the server has stalled and could not read workers'
  /// requests.
  void renew_all();

  /// Applies a worker's result. Does nothing unless the attempt is running on that worker.
  Decisions finish_attempt(const WorkerId& id, AttemptId attempt, const Status& status);

  /// Drops silent workers, queues the retries whose pause is over, and ends the jobs that have waited too
  /// long. Also ends the next batch of jobs in a run for which is_closing() is true.
  Decisions tick();
  /// Returns true if tick() has left work that is already due, and should be called again.
  [[nodiscard]] bool has_backlog() const;

  /// Returns null if the job has ended or has not been added.
  [[nodiscard]] const OpenJob* find_job(JobId id) const;
  [[nodiscard]] bool has_run(RunId id) const { return runs_.contains(id); }
  /// Returns the status of a queued job, with the reason why it is waiting.
  [[nodiscard]] Status waiting_status(const OpenJob& job) const;
  /// Returns how many more GPUs the job's project may take for this job, which can be negative. Room is kept
  /// for the project's next job in the queue, or later jobs could take each GPU as the project released it.
  [[nodiscard]] int spare_project_gpus(const OpenJob& job) const;
  [[nodiscard]] const WorkerRegistry& registry() const { return registry_; }
  [[nodiscard]] const Queue& queue() const { return queue_; }
  [[nodiscard]] AttemptId last_attempt() const { return last_attempt_; }

private:
  /// What a job occupies on a worker: a GPU of this capability, or a build slot if empty.
  using Resource = std::optional<Capability>;
  static constexpr Resource build_slot = std::nullopt;

  /// An open job, with the state that only the scheduler keeps.
  struct Job : OpenJob {
    /// The open jobs that have this one among their `inputs`.
    std::set<JobId> dependents;
    /// The number of `inputs` that have not ended. The job is ready to run when this is zero.
    std::size_t open_inputs = 0;
    /// The job's subqueue, while the job is in the queue.
    std::optional<Queue::SubqueueIterator> subqueue_position;
    /// When the job's queue timeout is next checked.
    std::optional<Time> deadline;
    /// The worker that is keeping its free GPUs, CPUs and memory for this job until enough are free.
    std::optional<WorkerId> reserved_by;
    /// True while this cell is downloading its inputs, so that its GPUs may be assigned to one more cell.
    bool lends_gpus = false;
    /// The end of the pause before a retry. Until then, the job is ready but not in the queue.
    std::optional<Time> paused_until;
  };

  /// A run that has not ended.
  struct Run {
    /// The run's jobs that have not ended.
    std::set<JobId> jobs;
    /// The number of keep_open() calls that have no matching allow_end() yet.
    int keep_open_count = 0;
  };

  // The life cycle of a job. These are defined in job_life_cycle.cpp.

  /// Starts to track a newly added job as running, queued or waiting for its inputs, according to its fields.
  void admit(const OpenJob& open, Decisions& out);
  /// Queues the job, after `pause` if one is given. With Policy::closed_fleet, a job that no worker can run
  /// is ended instead.
  void make_ready(Job& job, Decisions& out, Duration pause = {});
  /// Adds the job to the queue. Its queue timeout counts from `since`, but cannot expire before `not_before`.
  void enqueue(Job& job, Time since, Time not_before);
  void set_deadline(Job& job, Time deadline);
  [[nodiscard]] Duration pause_after_error(const Job& job, const Status& error) const;
  /// Removes the job from the queue, and clears its deadline, its pause and its GPU reservation.
  void dequeue(Job& job);
  void assign_lease(Job& job, const Lease& lease);
  void set_lending(Job& job, bool lends);
  /// Ends the job's running attempt, if it has one, and frees the attempt's slot or GPUs.
  void end_attempt(Job& job, const Status& status, Decisions& out);
  /// Ends the job's attempt. A pass ends the job too, and so does a failure unless the job has retries left.
  /// An infrastructure failure is always retried.
  void apply_attempt_result(Job& job, const Status& status, Decisions& out);
  /// Queues the job for another attempt, or ends it as `errored` if it has used up its attempts.
  void handle_infrastructure_failure(Job& job, const std::string& machine, const Status& status,
                                     Decisions& out);
  /// Ends a job whose queue deadline has passed, unless there is a reason to extend the deadline.
  void handle_queue_deadline(Job& job, Decisions& out);
  /// Ends and erases the job, which invalidates `job`. If it left no usable artifacts, its dependents are
  /// ended too. Otherwise those that have no other open input are queued.
  void end_job(Job& job, const Status& status, Decisions& out);
  /// Stops the run's jobs, and starts to end them with `status`.
  void start_closing_run(RunId run, const Status& status, Decisions& out);
  void close_next_batch(RunId run, Decisions& out);
  /// Ends one job of a run in `closing_`, and cancels the job's attempt if it is running.
  void close_job(Job& job, Decisions& out);
  void end_run_if_empty(RunId run, Decisions& out);
  /// Ends the job as `not_run`, because no worker can run it and no more workers will register.
  void end_as_unschedulable(Job& job, Decisions& out);
  void drop_worker(const WorkerId& id, const Status& why, Decisions& out);

  // The assignment of jobs to workers. These are defined in dispatch.cpp.

  /// Starts every job that can start on some worker.
  void dispatch_to_all(Decisions& out);
  /// Offers jobs once to every worker that has an open claim.
  void offer_to_all(Decisions& out);
  /// Offers jobs to the workers on which a cell shares its GPUs, or lends them while it is downloading.
  void dispatch_to_partly_free(Decisions& out);
  /// Offers jobs to `workers`, and to enough idle workers for the jobs in the subqueues that have `is_new`
  /// set. Unlike dispatch_to_all(), this does not visit every worker, so it stays cheap in a large fleet.
  void dispatch_new_subqueues(std::vector<WorkerId> workers, Decisions& out);
  /// Offers jobs to all workers until none takes one, if jobs are queued whose project has a limit on GPUs.
  /// Whenever one of those jobs is added, starts or ends, another may become able to start on any worker.
  void dispatch_within_limits(Decisions& out);
  /// True if a worker that is registered, or one that can be launched, might run a job with these
  /// requirements.
  [[nodiscard]] bool may_be_served(const Requirements& requirements) const;
  /// Finds idle workers that can run the subqueue's jobs. Each one that is not in `asked` yet is added to
  /// both `asked` and `candidates`.
  void find_candidate_workers(const Queue::Subqueue& subqueue, std::set<WorkerId>& asked,
                              std::vector<WorkerId>& candidates);
  /// Adds the worker to `idle_workers_` under each resource that it has free.
  void record_free_resources(const WorkerId& id);
  /// True if the worker has an open claim and this resource is free on it.
  [[nodiscard]] bool has_free_resource(const WorkerId& id, const Resource& resource) const;
  void dispatch(std::vector<WorkerId> workers, Decisions& out);
  /// Assigns the first job that the worker can start now. Returns false if there is none.
  bool assign_one_job(const WorkerId& id, Decisions& out);
  /// Returns the worker's GPUs that a job may be assigned to now, which may be too few. `spare` is the result
  /// of spare_project_gpus() for that job.
  [[nodiscard]] std::vector<Gpu> gpus_for(const Requirements& wanted, int spare, const WorkerInfo& info,
                                          const std::vector<Gpu>& reserved) const;
  /// Makes the worker keep what it has free for a job that does not fit yet. Returns false if another worker
  /// is already doing so. Only one does, so that the rest of the fleet stays busy.
  bool reserve(const WorkerId& id, Job& job);
  /// Returns the first job of each subqueue for which the worker has a free slot, or a GPU that is free or
  /// shared, in dispatch order.
  [[nodiscard]] std::vector<DispatchKey> candidate_jobs_for(const WorkerId& id, const WorkerInfo& info) const;
  /// Stops the worker from keeping what it has free for a job, if it is doing so.
  void release_reservation(const WorkerId& id);

  Policy policy_;
  Clock clock_;
  LaunchExplainer explain_launch_;
  AttemptId last_attempt_;
  WorkerRegistry registry_;
  Queue queue_;
  std::unordered_map<JobId, Job> jobs_;
  std::map<RunId, Run> runs_;
  /// The runs that were cancelled or stopped by `fail_fast` and are being ended in batches, with the status
  /// that their remaining jobs get.
  std::map<RunId, Status> closing_;
  /// The jobs ordered by Job::deadline, and by Job::paused_until, so that tick() finds the next one that is
  /// due.
  std::set<std::pair<Time, JobId>> deadlines_;
  std::set<std::pair<Time, JobId>> pauses_;
  /// The workers that have an open claim (a request for jobs), and how many more attempts each will accept.
  std::map<WorkerId, int> claims_;
  /// For each resource, the workers that have it free and have an open claim. Workers for which that is no
  /// longer true are removed lazily.
  std::map<Resource, std::set<WorkerId>> idle_workers_;
  /// The workers that have a job that shares or lends its GPUs. A worker appears once for each such reason.
  std::multiset<WorkerId> partly_free_workers_;
  /// The job that each worker reserves GPUs for. This is the inverse of Job::reserved_by.
  std::map<WorkerId, JobId> reservations_;
  /// The workers that have just stopped reserving GPUs. Those GPUs are free for other jobs again, so the next
  /// dispatch() offers jobs to these workers.
  std::vector<WorkerId> unreserved_workers_;
};

}  // namespace gpumatrix::server

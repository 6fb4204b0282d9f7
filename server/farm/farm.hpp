#pragma once

#include "server/farm/build_cache.hpp"
#include "server/farm/counters.hpp"
#include "server/farm/watchers.hpp"
#include "server/projects/settings.hpp"
#include "server/scheduler/scheduler.hpp"
#include "server/store/store.hpp"

namespace gpumatrix::server {

/// The progress of starting a run, which Farm::start_step() advances.
struct RunStart {
  /// The jobs that are still to be stored.
  std::span<const JobRow> rows;
  /// The run's id. Zero until the first jobs are stored.
  RunId id = 0;
  /// The ids of the jobs that have been stored, in order.
  std::vector<JobId> job_ids;
  /// True once all jobs are stored and clients can see the run. Until then, the run is hidden.
  bool is_published = false;
  /// The last job that has been passed to the scheduler.
  JobId last_admitted = 0;
  /// An earlier run with the same idempotency key. If this is set, no new run was started.
  std::optional<RunId> earlier_run;
  bool is_done = false;
};

/// The progress of retrying a run, which Farm::retry_step() advances.
struct RunRetry {
  RunId id = 0;
  /// If set, only this job and the jobs that need it run again, even if they passed.
  std::optional<JobId> job;
  /// The last job that has been examined.
  JobId last_seen = 0;
  /// True once at least one ended job has been reset so that it runs again.
  bool has_reopened = false;
  bool is_done = false;
};

/// Connects the scheduler to the store. Every event goes to the scheduler, the resulting decisions are stored
/// in one transaction, and only then are watchers notified. Methods throw RequestError to reject a request.
/// This class is not thread-safe, except where noted.
class Farm {
public:
  /// A callback for when a run starts, is retried or ends. It runs inside the transaction that stores the
  /// change. It must not use the Farm, because it may be called while the Farm is being constructed.
  using RunChanged = std::function<void(RunId, Time)>;

  /// Resumes the store's unfinished runs. The data folder and `private_files` are hidden from jobs that run
  /// on this machine.
  Farm(
      Store& store, Policy policy, Clock clock, Strings private_files = {},
      RunChanged run_changed = [](RunId /*run*/, Time /*now*/) {}, Projects projects = {});

  // Requests from clients. Each step handles a bounded number of jobs in one transaction. The functions in
  // run_operations.hpp repeat the steps until they are done.

  /// Stores the next batch of a new run's jobs. Once all are stored, passes them to the scheduler in batches.
  void start_step(const NewRun& run, RunStart& start);
  /// Cancels the next batch of the run's jobs. Returns true when the run has ended.
  bool cancel_step(RunId id);
  /// Examines the next batch of the run's jobs, and queues those that need to run again.
  void retry_step(RunRetry& retry);
  /// Marks a finished run as released, which keeps it from being deleted or retried. Unless `force` is set,
  /// the run must be ready.
  void release(RunId id, bool force);
  /// Undoes release().
  void withdraw_release(RunId id);
  JobView view_job(JobId id);
  /// Stops giving new jobs to a worker, or resumes if `drained` is false. `worker` is the worker's name or
  /// its id. Returns the name.
  std::string set_drained(const std::string& worker, bool drained);

  // Requests from workers.

  /// Registers a worker. Throws InputError if `info` is not valid.
  void register_worker(const WorkerId& worker, const WorkerInfo& info);
  /// Removes a worker. Its running attempts end with the reason `worker_lost` and the message `why`.
  void unregister_worker(const WorkerId& worker, const std::string& why);
  /// Starts a worker's long-poll request for jobs. This renews the worker's lease, and lets the scheduler
  /// assign jobs to the worker until close_claim().
  void open_claim(const WorkerId& worker, const Claim& claim);
  void close_claim(const WorkerId& worker);
  /// Returns the attempts that the worker must start and stop to match the server's state.
  Orders orders_for(const WorkerId& worker, const Claim& claim);
  /// Throws unless the attempt may download this file.
  void require_input(const AttemptRecord& attempt, const Digest& digest);
  /// Checks for disk space before an attempt uploads a file. If the file does not fit, this sets the job's
  /// `detail` to tell the user. If a later call finds that the file has not fit for twice Policy::lease, it
  /// ends the job as `errored` and throws. For a test's output, it throws at once, and the test keeps its
  /// result.
  void expect_upload(const AttemptRecord& attempt, std::int64_t bytes);
  /// Appends the part of `bytes` that the log does not have yet, so repeating a call changes nothing.
  void append_log(const AttemptRecord& attempt, std::int64_t offset, std::string_view bytes);
  /// Records the commit to which a worker resolved the run's git ref, and returns the commit that the job
  /// must use. The first commit wins, so that all of a run's jobs use the same source.
  CommitPin pin_commit(const AttemptRecord& attempt, const CommitPin& fetched);
  /// Validates and stores a worker's result, and ends the attempt. A repeated report is ignored.
  void finish(const AttemptRecord& attempt, const AttemptResult& reported);
  BuildCache& build_cache() { return build_cache_; }

  /// Handles timeouts, and erases a batch of rows from a run in `abandoned_runs_`. Returns true if more work
  /// is already due.
  bool tick();
  void renew_all_leases() { current_scheduler().renew_all(); }

  [[nodiscard]] Time now() const { return clock_(); }
  /// policy(), projects() and open_reader() are safe to call from any thread.
  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const Projects& projects() const { return projects_; }
  [[nodiscard]] std::unique_ptr<Tables> open_reader() const { return store_.open_reader(); }
  /// Returns a value that changes whenever the workers change. When it does, the reasons why queued jobs are
  /// waiting may have changed too.
  std::pair<std::uint64_t, std::uint64_t> fleet_version() {
    return {epoch_, scheduler().registry().version()};
  }
  const Scheduler& scheduler() { return current_scheduler(); }

  [[nodiscard]] const Counters& counters() const { return counters_; }

  /// Callbacks for the code that launches workers on Slurm or Kubernetes. They must not modify the Farm.
  struct Hooks {
    std::function<void(const WorkerId&)> attempt_started = [](const WorkerId& /*worker*/) {};
    LaunchExplainer explain_launch = [](const Requirements& /*needs*/) { return std::string(); };
  };
  Hooks& hooks() { return hooks_; }
  /// Changes fleet_version(). Call this when `explain_launch` would give a different answer.
  void note_launch_status_changed() { ++epoch_; }

  /// Notified when a job of the run changes. A job id of 0 means that the run itself has changed.
  Watchers<RunId, JobId>& run_watchers() { return run_watchers_; }
  /// Notified when the job's state or its log changes.
  Watchers<JobId>& job_watchers() { return job_watchers_; }
  /// Notified when the worker has an attempt to start or to stop.
  Watchers<WorkerId>& worker_watchers() { return worker_watchers_; }

private:
  /// Returns the scheduler, after rebuilding it from the store if necessary.
  Scheduler& current_scheduler();
  /// Runs `event` and stores its decisions in one transaction, and then publishes the decisions.
  void apply_event(const std::function<Decisions(Scheduler&)>& event);
  void store_decisions(const Decisions& decisions);
  /// Passes committed decisions on to the watchers, the counters, the hooks and the build cache.
  void publish_decisions(const Decisions& decisions);
  void update_counters(const Decision& decision);
  /// Stores the next batch of `start.rows`. The first call also creates the run, hidden from clients.
  void store_jobs(const NewRun& run, RunStart& start);
  /// Makes a fully stored run visible to clients. If `run.supersede` is set, also cancels the older runs of
  /// the same branch that this one replaces.
  Decisions publish_run(const NewRun& run, RunId id, Scheduler& scheduler);
  /// Sets `detail`, the status message that users see, on the attempt's job, and notifies the run's watchers.
  void set_detail(const AttemptRecord& attempt, const std::string& detail);
  Assignment assignment_of(const AttemptRecord& attempt);
  JobRecord job_of(const AttemptRecord& attempt);

  Store& store_;
  BuildCache build_cache_{store_};
  Policy policy_;
  Clock clock_;
  Strings private_paths_;
  RunChanged run_changed_;
  Projects projects_;
  /// Empty after a failed database write. The scheduler then held changes that were never stored, so
  /// current_scheduler() builds a new one from the store.
  std::optional<Scheduler> scheduler_;
  /// The part of fleet_version() that the worker registry does not track. It increases when the scheduler is
  /// rebuilt, and on note_launch_status_changed().
  std::uint64_t epoch_ = 0;
  /// Runs that an error or a crash has left half stored or half deleted. Clients cannot see them, and tick()
  /// erases them.
  std::vector<RunId> abandoned_runs_;
  /// The attempts whose upload does not fit on the disk, and when each began to wait.
  std::map<AttemptId, Time> waiting_for_space_;
  Counters counters_;
  Hooks hooks_;
  Watchers<RunId, JobId> run_watchers_;
  Watchers<JobId> job_watchers_;
  Watchers<WorkerId> worker_watchers_;
};

/// Throws RequestError if the attempt has ended, because a stale attempt must not change anything.
void require_live(const AttemptRecord& attempt);

}  // namespace gpumatrix::server

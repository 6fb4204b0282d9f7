#pragma once

#include "core/matrix/finding.hpp"
#include "core/protocol/caveats.hpp"
#include "core/protocol/worker_messages.hpp"

// The messages between clients and the server. Each member's name is also the name of its JSON field; see
// docs/api.md.

namespace gpumatrix {

/// The body of an error response, in the "problem details" format of RFC 9457.
struct Problem {
  int status = 0;
  std::string title;
  std::string detail;
  std::string fix;
  std::vector<Finding> findings;
};

/// One page of a paginated list.
template <class Item>
struct Page {
  std::vector<Item> items;
  /// The `cursor` parameter that requests the next page. It is null on the last page.
  std::optional<std::string> next;
};

/// A client's request to start a run.
struct RunRequest {
  /// The request has either the text of a matrix file, or the name and optional revision of a stored matrix.
  std::string matrix;
  std::string matrix_name;
  std::optional<int> matrix_revision;
  Source source;
  Strings tiers;
  Strings only;
  bool no_gpu = false;
  bool no_cache = false;
  bool force = false;
  std::string branch;
  /// The repository that receives the commit status, such as "github.com/acme/blur".
  std::string repository;
  /// The next four members correspond to the matrix keys of the same names. If `priority` is set, it
  /// overrides the matrix. Each of the three flags can turn its setting on, but cannot turn it off.
  std::optional<int> priority;
  bool fail_fast = false;
  bool supersede = false;
  bool strict = false;
  /// The remaining members are documented in RunSummary.
  std::string matrix_path;
  bool dirty = false;
  std::optional<std::int64_t> pipeline_id;
  std::string base_branch;
  std::optional<std::string> tag;
  Environment env;
  bool untrusted = false;
};

/// One attempt to run a job on a worker, as the API shows it.
struct AttemptView : Status, AttemptFacts {
  AttemptId id = 0;
  std::string worker;
  std::vector<Gpu> gpus;
  Time started_at;
  std::optional<Time> finished_at;
};

/// A build or a cell (one test on one pool), as the API shows it.
struct JobView : Status {
  JobId id = 0;
  RunId run = 0;
  JobKind kind = JobKind::build;
  /// The name that identifies the job in every run of its matrix; see JobSpec::key().
  std::string key;
  /// The builds that the job waits for directly. For a cell, that is its entry's build, if it has one.
  std::vector<JobId> needs;
  std::string entry;
  /// The line of the entry's row in the matrix file, or 0 if it is unknown.
  int line = 0;
  /// The entry's toolkit. It is empty, and null in JSON, for `cuda: none`.
  CudaVersion cuda;
  Platform platform = Platform::x86_64;
  // The members from `pool` to `sanitizer` are set only for cells.
  std::optional<std::string> pool;
  /// The pool's display name.
  std::string pool_label;
  /// The lowest compute capability among the pool's GPUs.
  std::optional<Capability> capability;
  std::string test;
  bool force_jit = false;
  std::optional<JobId> build;
  /// The job's index among the shards of its test, from 0, and their number, which is 1 if the test is not
  /// split.
  int shard = 0;
  int shards = 1;
  /// The tool of compute-sanitizer that the test runs under, if any.
  std::optional<SanitizerTool> sanitizer;

  /// True if the job did not pass, but `allow_failure` or an optional pool lets the run pass anyway.
  bool excused = false;
  /// True if the test counts as having exercised its GPU: it launched a kernel, or it ran with tracing turned
  /// off by `launches: false`.
  bool tested = false;
  std::vector<Caveat> caveats;
  /// The time at which the job became ready to run.
  std::optional<Time> queued_at;
  std::optional<Time> finished_at;
  /// The attempt that decided the job's state. It records the worker, the GPUs and the driver.
  std::optional<AttemptView> attempt;

  /// Returns the job's full title, such as "12.4-x86_64 build" or "12.4-x86_64 unit on hopper".
  [[nodiscard]] std::string title() const;
  /// Returns the title without the entry, such as "build" or "unit on hopper (forced JIT)".
  [[nodiscard]] std::string step() const;
  /// Returns what sets the job apart from the plain test, such as "forced JIT" or "memcheck, shard 2 of 4".
  [[nodiscard]] std::string variant() const;
  /// True if this job needs more attention than `other`. The worst shard stands for its whole test.
  [[nodiscard]] bool is_worse_than(const JobView& other) const;
  /// Returns the warnings of `attempt`, except those with the same text as `detail` or one of `caveats`.
  [[nodiscard]] Strings other_warnings() const;
};

/// A job with all of its attempts and its script.
struct JobHistory : JobView {
  std::vector<AttemptView> attempts;
  std::string script;
};

/// A run without its jobs.
struct RunSummary {
  RunId id = 0;
  std::string project;
  /// The verdict is null until every job has ended.
  std::optional<Verdict> verdict;
  /// The flags that made this run check less than the matrix asks for: "--no-gpu", "--only GLOB" or
  /// "--force". A run with any of them is called narrowed.
  Strings narrowed;
  Strings tiers;
  Source source;
  std::string matrix_name;
  std::optional<int> matrix_revision;
  Time created_at;
  std::optional<Time> finished_at;
  std::string branch;
  int priority = 0;
  bool fail_fast = false;
  std::string repository;
  bool strict = false;
  /// The matrix file's path in its repository, which distinguishes the matrices of one project. It is empty
  /// for a matrix that is stored on the server, or if the path is unknown.
  std::string matrix_path;
  /// True if the source has uncommitted changes. Such a run does not represent the state of its branch.
  bool dirty = false;
  /// The GitLab pipeline that started the run. The commit status is attached to this pipeline.
  std::optional<std::int64_t> pipeline_id;
  /// The target branch of the pull request under test. The server looks on that branch first for an earlier
  /// run to compare this one with.
  std::string base_branch;
  /// The git tag of the commit, or an empty string if it has none. For a git URL, it is unset until the first
  /// job has fetched the commit.
  std::optional<std::string> tag;
  /// The variables that `--env` gave to every job.
  Environment env;
  /// When the run was released. A released run is never deleted, and cannot be retried.
  std::optional<Time> released_at;
  /// True if the source may be hostile, as in a pull request from a fork. Such a run gets no secrets, and
  /// leaves nothing behind that a trusted run uses.
  bool untrusted = false;
  /// True if the run is ready to ship: it passed, it is neither narrowed nor untrusted, and no caveat blocks
  /// a release.
  bool ready = false;
  /// The caveats of the run and its jobs. In a RunView, the list is complete. In a plain RunSummary, it is
  /// empty until the run ends, and then has only the first few caveats of each `code`.
  std::vector<Caveat> caveats;

  /// Returns true if the run passed and `narrowed` is empty, but its caveats keep it from being `ready`.
  [[nodiscard]] bool passed_with_caveats() const;
  /// Returns the verdict with its qualifications, such as "passed (narrowed by --no-gpu)" or "passed with
  /// caveats (no_gpu_work)". Use this wherever a verdict is shown, so that a weak pass never looks like a
  /// full one.
  [[nodiscard]] std::string verdict_text() const;
};

/// Counts the jobs of a run by their state.
class JobTotals {
public:
  void add(JobState state, bool excused);
  /// Returns the counts as text, such as "3 passed, 1 not run; 1 excused".
  [[nodiscard]] std::string text() const;

private:
  std::map<JobState, std::size_t> counts_;
  std::size_t excused_ = 0;
};

/// A run with all of its jobs.
struct RunView : RunSummary {
  std::vector<JobView> jobs;

  /// Returns the number of jobs in each state, formatted by JobTotals.
  [[nodiscard]] std::string totals() const;
};

/// The response to a RunRequest: the new run, and the errors and warnings about its matrix.
struct CreatedRun : RunView {
  std::vector<Finding> findings;
};

/// The body of a webhook.
struct RunEvent {
  /// The event's name: "run.started" or "run.finished".
  std::string event;
  RunSummary run;
  std::string totals;
  /// The URL of the run's dashboard page. It is empty unless the server's public URL is configured.
  std::string url;
};

/// A git branch of a project. A branch is listed only if it has at least one run.
struct BranchView {
  std::string project;
  std::string branch;
  RunId latest_run = 0;
};

/// One revision of a matrix that is stored on the server, without its text.
struct MatrixSummary {
  std::string name;
  int revision = 0;
  Time created_at;
  /// The name of the API token that saved the revision. It is empty if the revision was saved by a release of
  /// gpumatrix that did not record authors.
  std::string author;
};

/// One revision of a matrix that is stored on the server, with its text, errors and warnings.
struct MatrixView : MatrixSummary {
  std::string text;
  std::vector<Finding> findings;
};

/// A registered worker and its current state.
struct WorkerView : WorkerInfo {
  std::string id;
  Time last_seen_at;
  std::vector<JobId> jobs;
  /// True if the worker accepts no new jobs, because it is `drained` or `leaving`.
  bool draining = false;
  /// True if an admin has drained the worker, so that it gets no new jobs. Resuming the worker clears this.
  bool drained = false;
  /// True if the worker is shutting down. Resuming the worker does not clear this.
  bool leaving = false;
  /// False if the worker has stopped polling for work, for example because it was killed. The worker stays in
  /// the list until its lease expires.
  bool responding = true;
};

/// Jobs that wait for the same reason.
struct WaitingJobs {
  /// The Status::reason and Status::detail of these jobs.
  std::string reason;
  std::string detail;
  int count = 0;
  /// The ids of the first few of the `count` jobs.
  std::vector<JobId> jobs;
};

/// The capacity and the queue of one pool of GPUs.
struct PoolView {
  std::string name;
  /// The pool's display name.
  std::string label;
  int gpus = 0;
  int busy_gpus = 0;
  int quarantined_gpus = 0;
  /// The number of test jobs that wait for a GPU and could use one of this pool's compute capabilities.
  int queued = 0;
  /// The time at which the longest-waiting of the `queued` jobs became ready to run.
  std::optional<Time> waiting_since;
  /// True if Slurm or Kubernetes can start workers for this pool.
  bool on_demand = false;
  /// The queued jobs, grouped by the reason why they wait.
  std::vector<WaitingJobs> waiting;
};

/// The state of a pool whose workers are started on demand by Slurm or Kubernetes (the `engine`).
struct LauncherView {
  std::string pool;
  std::string engine;
  int max = 0;
  /// `starting` counts the launched workers that have not received a job yet, and `running` the others.
  int starting = 0;
  int running = 0;
  /// The explanation from Slurm or Kubernetes of why workers are slow to start or fail to start. It is empty
  /// if there is no problem.
  std::string note;
};

/// The state of all pools of the farm.
struct PoolsView : Page<PoolView> {
  /// The capacity and the queue for builds. In this PoolView, `gpus` and `busy_gpus` count build slots.
  PoolView builds;
  std::vector<LauncherView> launchers;
  /// The names of the workers that an admin has drained and that are not connected. When they reconnect, they
  /// still get no jobs until they are resumed.
  Strings stopped_workers;
};

/// The identity of the caller. The dashboard uses it to decide which actions to offer.
struct SessionView {
  std::string role;
  /// The name of the caller's token.
  std::string name;
  /// False for an anonymous visitor to a server that allows public reading.
  bool signed_in = false;
  /// The only projects that the caller can see. Empty means all projects.
  Strings projects;
  /// True if all of the caller's runs are untrusted.
  bool untrusted = false;
};

}  // namespace gpumatrix

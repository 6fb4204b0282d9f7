#pragma once

#include "worker/machine.hpp"
#include "worker/steps/worker_context.hpp"
#include "worker/work_folder.hpp"

namespace gpumatrix::worker {

/// A worker's settings, most of which come from command-line flags.
struct WorkerOptions {
  /// The folder given with `--work`, which holds the jobs' folders and the caches.
  fs::path work;
  std::string name = host_name();
  /// The number of builds that can run at once.
  int slots = 1;
  /// The labels that jobs can ask for, in lower case.
  Strings labels;
  /// The CPUs and the memory that jobs can ask for.
  Resources resources = machine_resources();
  /// The limits of a job that asks for no CPUs and no memory.
  JobLimits default_limits;
  /// If true, the worker exits after one job.
  bool once = false;
  /// The names of the environment variables that are passed on to jobs.
  Strings passed_variables;
  Secrets secrets;
  /// See WorkerInfo::secret_projects.
  std::map<std::string, Strings> secret_projects;
  SandboxOptions sandbox;
  EngineOptions containers;
  std::optional<ProvisionOptions> provision;
  /// The size limit of the file cache (sources, artifacts and pruned libraries). Each project's ccache folder
  /// has a separate limit of the same size.
  std::int64_t cache_bytes = 0;
  bool use_ccache = true;
  /// Whether the hash of a build's tools, which is part of its cache key, must be the same on every machine
  /// that has those tools. The faster `this_machine` is enough when no other worker shares the build cache.
  FingerprintScope fingerprint_scope = FingerprintScope::any_machine;
  /// The settings for GPU health probes. Unset if the worker will run no tests.
  std::optional<ProbeSettings> probes = ProbeSettings();
  /// If true, an interactive shell replaces the job's script, and the phases after the script are skipped.
  bool opens_shell = false;
};

/// Owns what jobs need on this machine: toolkits, the sandbox, caches and GPUs. It never contacts a server.
class JobHost {
public:
  /// Callbacks for the changes that a Worker must pass on to the server.
  struct Listeners {
    /// Called when a GPU enters or leaves quarantine.
    std::function<void()> on_health_change = [] {};
    /// Called when a test starts or stops a slow download of its inputs. See WorkerContext::set_fetching.
    std::function<void(AttemptId, bool)> set_fetching = [](AttemptId /*id*/, bool /*fetching*/) {};
  };

  /// Checks that the sandbox works and probes the GPUs. Throws InputError if the options cannot be satisfied.
  JobHost(const WorkerOptions& options, const Machine& machine, const Listeners& listeners);

  [[nodiscard]] const WorkerContext& context() const { return context_; }
  [[nodiscard]] const WorkerInfo& info() const { return context_.info; }
  [[nodiscard]] const WorkFolder& folder() const { return folder_; }
  /// Returns the GPUs of this machine that are in quarantine.
  std::vector<Quarantine> quarantined() { return health_.quarantined_among(info().gpus); }

private:
  /// This is the first member, because it must be set up before the others start any process.
  ParentCgroup parent_cgroup_ = ParentCgroup::set_up();
  GpuLocks gpu_locks_;
  GpuHealth health_;
  ToolkitRegistry registry_;
  WorkFolder folder_;
  Containers containers_;
  FileCache files_;
  WorkerContext context_;
};

}  // namespace gpumatrix::worker

#pragma once

#include "core/files/cache.hpp"
#include "core/protocol/execution_messages.hpp"
#include "worker/isolation/job_directory.hpp"
#include "worker/limits/job_cgroup.hpp"
#include "worker/toolkit/registry.hpp"
#include "worker/toolkit/view.hpp"

namespace gpumatrix::worker {

/// The place where an executor runs a job: the host, or the inside of a container.
struct ExecutionSite {
  /// The job's folder. It already holds the source and the artifacts of the builds that it needs.
  JobDirectory& job_directory;
  Tools tools;
  LibraryIndex& libraries;
  /// The variables that the script's environment starts from.
  Environment inherited;
  OutputHandler on_output;
  /// The mount point of the host's driver libraries and nvidia-smi. Empty outside a container.
  fs::path mounted_driver;
  /// The libcuda.so.1 that a test must load, which is the one that the worker used to check its GPUs.
  fs::path driver_library;
  // The file cache and the ccache settings. Both are unset in a container, where neither is available.
  FileCache* files = nullptr;
  std::optional<CompileCache> compile_cache;
  /// The path of compute-sanitizer, for a test that runs under it.
  fs::path sanitizer;
  /// On the host, the script gets a new cgroup below `parent_cgroup`. In a container, it stays in the
  /// container's. Only one of these is not empty.
  Cgroup parent_cgroup;
  Cgroup container_cgroup;
};

/// Runs a job's script with its toolkit, environment, isolation and time limit.
class Shell {
public:
  Shell(const ExecutionRequest& request, const ExecutionSite& site);

  /// Runs the script, or returns nullopt if a stop was requested. For a test, `driver_folder` goes first on
  /// LD_LIBRARY_PATH.
  [[nodiscard]] std::optional<ScriptExit> run_script(const std::stop_token& stop,
                                                     const fs::path& driver_folder = {}) const;

  /// Returns the archs of the job's entry, resolved for this toolkit and machine.
  [[nodiscard]] const Targets& targets() const { return targets_; }
  /// Returns the folder of symlinks that is the job's CUDA_HOME. Call this only for a job that has a toolkit.
  [[nodiscard]] const ToolkitView& view() const { return *view_; }

private:
  const ExecutionRequest& request_;
  const ExecutionSite& site_;
  ToolkitFacts facts_;
  Targets targets_;
  std::unique_ptr<ToolkitView> view_;
};

}  // namespace gpumatrix::worker

#pragma once

#include "cli/support/command.hpp"
#include "worker/toolkit/search.hpp"
#include "worker/worker.hpp"

namespace gpumatrix::cli {

/// The flags that say where to look for CUDA toolkits.
struct ToolkitFlags {
  Strings folders;
  bool no_search = false;

  void declare(Command& command);
  [[nodiscard]] worker::ToolkitSearch search() const;
};

/// The flags that control how jobs run on this machine, shared by `worker`, `run`, `reproduce` and `doctor`.
struct MachineFlags {
  ToolkitFlags toolkits;
  std::string provision;
  std::string provision_folder;
  Strings provision_packages;
  std::string containers;
  Strings container_arguments;
  std::optional<std::int64_t> slots;
  Strings labels;
  std::optional<std::int64_t> cpus;
  std::string memory;
  std::string job_memory;
  std::optional<std::int64_t> job_processes;
  std::string cache_size = "10G";
  bool no_ccache = false;
  Strings passed_variables;
  Strings secrets;
  Strings secret_projects;
  bool no_sandbox = false;
  std::string job_user;
  Strings exposed;
  Strings writable;
  Strings hidden;
  std::string probe_interval = format_duration(worker::ProbeSettings().interval);
  std::string probe_timeout = format_duration(worker::ProbeSettings().time_limit);

  void declare(Command& command);
  /// Validates the flags, reads the secrets' values, and returns the worker's settings. Throws InputError.
  [[nodiscard]] worker::WorkerOptions worker_options() const;
};

}  // namespace gpumatrix::cli

#pragma once

#include "core/process/process.hpp"
#include "worker/limits/job_cgroup.hpp"

namespace gpumatrix::worker {

/// Selects and configures a worker's container engine.
struct EngineOptions {
  /// "podman", "docker", "none", or "auto" for the first engine that works.
  std::string name = "none";
  /// Extra arguments from the administrator, which are added to every `run` command.
  Strings arguments;
};

/// Describes one container to run.
struct Container {
  /// The private folder of the worker that starts the container. The container's name and label are derived
  /// from this path, so that remove_leftovers() can find the container if that worker dies.
  fs::path owner_folder;
  std::string image;
  Strings command;
  /// Bind mounts, each written as `HOST_PATH:CONTAINER_PATH` with an optional `:ro`.
  Strings volumes;
  std::vector<fs::path> devices;
  /// The user that the command runs as. If unset, it runs as the worker's own user.
  std::optional<Identity> identity;
  Duration time_limit{0};
  JobLimits limits;
  /// If true, the container uses this process's standard input and output, and has no time limit.
  bool is_interactive = false;
};

/// How a container ended.
struct ContainerExit : Captured {
  /// True if the container was killed, and its memory limit is the likely cause.
  bool oom_killed = false;
};

/// Drives Podman or Docker through its command line. Failures are thrown as std::runtime_error, and quote the
/// engine's own error message.
class Engine {
public:
  /// Finds an engine that works. Throws InputError if the options name a specific engine and it does not
  /// work.
  explicit Engine(const EngineOptions& options);

  /// Returns "podman" or "docker", or an empty string if no engine is in use.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Returns why no engine could be used. The result is empty if an engine works or "none" was requested.
  [[nodiscard]] const std::string& unavailable_reason() const { return unavailable_reason_; }

  /// Returns the extra `run` arguments as one string. They can change what a job sees, so they are part of a
  /// build's cache key.
  [[nodiscard]] std::string settings() const { return join(extra_arguments_, " ", shell_quoted); }

  [[nodiscard]] const LimitSupport& limit_support() const { return limit_support_; }

  /// Pulls the image unless it is already on this machine, and returns its id.
  [[nodiscard]] std::string fetch(const std::string& image, const std::stop_token& stop) const;
  /// Runs a container, and returns once it has been removed. The result's `errors` holds the stderr of both
  /// the container and the engine.
  [[nodiscard]] ContainerExit run(const Container& container, const OutputHandler& on_output,
                                  const std::stop_token& stop) const;
  /// Removes the containers that dead workers left behind. A worker counts as dead if its folder under `work`
  /// no longer exists.
  void remove_leftovers(const fs::path& work) const;

private:
  /// Selects the engine `name` if it works. Otherwise returns why it does not.
  [[nodiscard]] std::string try_engine(const std::string& name);
  [[nodiscard]] Strings run_arguments(const Container& container, const std::string& name) const;
  void remove(const std::string& container) const;

  std::string name_;
  std::string unavailable_reason_;
  Strings extra_arguments_;
  /// True if the engine is rootless, so that root in a container is the worker's user on the host.
  bool rootless_ = false;
  LimitSupport limit_support_;
};

}  // namespace gpumatrix::worker

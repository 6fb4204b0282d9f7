#include "worker/container/engine.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "core/files/digest.hpp"
#include "core/log/log.hpp"
#include "core/process/interactive.hpp"
#include "core/process/spawn.hpp"
#include "core/text/input_error.hpp"
#include "core/text/suggest.hpp"

namespace gpumatrix::worker {
namespace {

/// The time limit of `podman unshare`, in the syntax of timeout(1).
constexpr const char* unshare_time_limit = "60s";

constexpr Duration pull_time_limit = std::chrono::hours(1);
constexpr std::string_view name_prefix = "gpumatrix-";
constexpr std::size_t name_suffix_bytes = 6;
constexpr std::size_t max_error_bytes = 100'000;
/// The exit code of a container whose first process got SIGKILL.
constexpr int killed_exit_code = 137;

/// Podman reads an image name such as `dir:/path` as a local file or store, and calls the prefix a transport.
/// These prefixes are rejected, because they would let a job read the worker's files.
constexpr std::array transports{"containers-storage",
                                "dir",
                                "docker-archive",
                                "docker-daemon",
                                "oci",
                                "oci-archive",
                                "ostree",
                                "sif",
                                "tarball"};

/// Throws InputError unless `image` is a plain image reference, and so neither an option nor a local file.
void validate_image_name(const std::string& image) {
  const auto is_allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("._-/:@").contains(c);
  };
  if (!is_plain_name(image.substr(0, 1)) || !std::ranges::all_of(image, is_allowed) || image.contains(":/") ||
      contains(transports, image.substr(0, image.find(':')))) {
    throw InputError(formatted("'{}' is not a valid image name", image));
  }
}

/// True if the image name starts with a registry's host name, as in `nvcr.io/nvidia/cuda`.
bool includes_registry(const std::string& image) {
  const std::string first = image.substr(0, image.find('/'));
  return image.contains('/') && (first.find_first_of(".:") != std::string::npos || first == "localhost");
}

/// True if the arguments make a container share the /dev/shm of the host or of another container, or give it
/// no /dev/shm at all.
bool replaces_shared_memory(const Strings& arguments) {
  const std::string all = " " + join(arguments, " ");
  return (all.contains(" --ipc=") || all.contains(" --ipc ")) && !all.contains("private") &&
         !all.contains("shareable");
}

/// Returns the limits that an engine with these cgroup controllers can take from a job. A limit that the
/// administrator's arguments set is left to them, since the engine rejects conflicting flags.
LimitSupport find_limit_support(const Strings& controllers, const Strings& arguments) {
  const auto has_any = [&](const Strings& flags) {
    return std::ranges::any_of(arguments, [&](const std::string& argument) {
      return contains(flags, argument.substr(0, argument.find('=')));
    });
  };
  if (contains(arguments, "--cgroups=disabled")) {
    return {};
  }
  return {.memory = contains(controllers, "memory") && !has_any({"-m", "--memory", "--memory-swap"}),
          .cpus = contains(controllers, "cpu") && !has_any({"--cpus", "--cpu-period", "--cpu-quota"}),
          .processes = contains(controllers, "pids") && !has_any({"--pids-limit"})};
}

Strings limit_arguments(const JobLimits& limits) {
  Strings arguments;
  if (limits.memory_bytes > 0) {
    // The second limit is for memory and swap together, so the container gets no swap.
    arguments.push_back(formatted("--memory={}", limits.memory_bytes));
    arguments.push_back(formatted("--memory-swap={}", limits.memory_bytes));
  }
  if (limits.cpus > 0) {
    // Unlike --cpus, these flags may ask for more CPUs than the machine has.
    arguments.push_back(formatted("--cpu-period={}", cpu_period_microseconds));
    arguments.push_back(formatted("--cpu-quota={}", limits.cpus * cpu_period_microseconds));
  }
  if (limits.processes > 0) {
    arguments.push_back(formatted("--pids-limit={}", limits.processes));
  }
  return arguments;
}

/// Returns false if the engine knows that a killed container did not run out of memory, or if the container
/// has been removed. Podman's answer does not count, because it can be "false" after a real lack of memory.
bool may_be_oom_killed(const std::string& engine, const std::string& container) {
  const Captured state =
      capture({.arguments = {engine, "inspect", "--format={{.State.OOMKilled}}", container}});
  return state.exit.succeeded() && (engine == "podman" || trim(state.output) == "true");
}

/// Returns the label that marks the containers of all workers that share the work folder `work`.
std::string work_label(const fs::path& work) {
  return "gpumatrix.work=" + Digest::of(fs::weakly_canonical(work).string()).text();
}

/// Starts rootless Podman's pause process, which keeps its namespaces alive for all later commands. The first
/// Podman command leaves that process behind, so it is spawned directly here. run_process() would use a
/// supervisor, which kills whatever a command leaves running.
void start_podman_namespaces(const fs::path& podman) {
  if (const auto timeout = find_program("timeout")) {
    const File dev_null = File::create("/dev/null");
    const std::array outputs{dev_null.descriptor(), dev_null.descriptor()};
    const pid_t child =
        spawn({*timeout, unshare_time_limit, podman, "unshare", "true"}, outputs, own_environment());
    TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  }
}

}  // namespace

Engine::Engine(const EngineOptions& options) : extra_arguments_(options.arguments) {
  const Strings known{"auto", "podman", "docker", "none"};
  if (!contains(known, options.name)) {
    throw InputError(formatted("'{}' is not a container engine", options.name), suggest(options.name, known));
  }
  Strings errors;
  for (const std::string name : {"podman", "docker"}) {
    if (name_.empty() && (options.name == name || options.name == "auto")) {
      errors.push_back(try_engine(name));
    }
  }
  unavailable_reason_ = name_.empty() ? join(errors, "; ") : "";
  if (!unavailable_reason_.empty() && options.name != "auto") {
    throw InputError(unavailable_reason_, "fix the container engine, or pass --containers none");
  }
}

std::string Engine::try_engine(const std::string& name) {
  const auto program = find_program(name);
  if (!program) {
    return name + " is not installed";
  }
  const bool is_podman = name == "podman";
  if (is_podman && ::geteuid() != 0) {
    start_podman_namespaces(*program);
  }
  // Both formats name the cgroup controllers that the engine can use.
  const char* info_format =
      is_podman
          ? "{{.Version.Version}} {{if .Host.Security.Rootless}}rootless{{end}} {{.Host.CgroupControllers}}"
          : "{{.ServerVersion}} {{.SecurityOptions}} {{if .MemoryLimit}}memory{{end}} "
            "{{if .CPUCfsQuota}}cpu{{end}} {{if .PidsLimit}}pids{{end}}";
  const Captured info = capture({.arguments = {name, "info", "--format", info_format}});
  // Some Docker releases exit with 0 when there is no daemon, but print an empty version.
  if (!info.exit.succeeded() || info.output.starts_with(' ')) {
    return formatted("{} does not work: {}", name, info.failure_message());
  }
  name_ = name;
  rootless_ = info.output.contains("rootless");
  limit_support_ = find_limit_support(split(info.output, " []\n"), extra_arguments_);
  return {};
}

std::string Engine::fetch(const std::string& image, const std::stop_token& stop) const {
  validate_image_name(image);
  const Command inspect{.arguments = {name_, "image", "inspect", "--format", "{{.Id}}", image}};
  Captured result = capture(inspect, stop);
  if (!result.exit.succeeded()) {
    log::info("pulling {}", image);
    const auto pull = [&](const std::string& name) {
      return capture({.arguments = {name_, "pull", "--quiet", name}, .time_limit = pull_time_limit}, stop);
    };
    result = pull(image);
    // Unlike Docker, Podman has no default registry unless it is configured with one.
    if (!result.exit.succeeded() && name_ == "podman" && !includes_registry(image)) {
      result = pull("docker.io/" + image);
    }
    if (result.exit.succeeded()) {
      result = capture(inspect, stop);
    }
  }
  if (!result.exit.succeeded()) {
    throw std::runtime_error(
        formatted("{} cannot get the image {}: {}", name_, image, result.failure_message()));
  }
  std::string_view id = trim(result.output);
  consume_prefix(id, "sha256:");
  return formatted("sha256:{}", id);
}

Strings Engine::run_arguments(const Container& container, const std::string& name) const {
  const Identity user = container.identity.value_or(
      rootless_ ? Identity() : Identity{.user = ::geteuid(), .group = ::getegid()});
  Strings arguments{
      name_, "run", "--pull=never", "--log-driver=none", "--name=" + name,
      "--label=" + work_label(container.owner_folder.parent_path()),
      formatted("--user={}:{}", user.user, user.group), "--cap-drop=ALL", "--security-opt=no-new-privileges",
      // Turn off SELinux labeling, which would deny the container access to the job's folder and the GPUs.
      "--security-opt=label=disable",
      // NVIDIA's images set this variable to ask NVIDIA's container runtime for every GPU, and can then get a
      // newer driver library than the machine's. The value "void" turns both off.
      "--env=NVIDIA_VISIBLE_DEVICES=void", "--workdir=/", "--entrypoint=" + container.command.front()};
  // A container with a memory limit must remain until run() has asked why it ended.
  if (container.limits.memory_bytes == 0) {
    arguments.emplace_back("--rm");
  }
  // NCCL and PyTorch fail with the default /dev/shm of 64 MB. Podman rejects --shm-size with --ipc=host.
  if (!replaces_shared_memory(extra_arguments_)) {
    arguments.emplace_back("--shm-size=16g");
  }
  if (name_ == "podman") {
    // By default, Podman allows only 2048 threads, and passes in the worker's proxy variables, which can
    // contain passwords.
    arguments.insert(arguments.end(), {"--pids-limit=-1", "--http-proxy=false"});
  }
  std::ranges::move(limit_arguments(container.limits), std::back_inserter(arguments));
  if (container.is_interactive) {
    arguments.emplace_back("--interactive");
    if (::isatty(STDIN_FILENO) != 0) {
      arguments.emplace_back("--tty");
    }
  }
  for (const gid_t group : user.other_groups) {
    arguments.push_back(formatted("--group-add={}", group));
  }
  for (const std::string& volume : container.volumes) {
    arguments.push_back("--volume=" + volume);
  }
  for (const fs::path& device : container.devices) {
    if (!fs::is_directory(device) || !fs::is_empty(device)) {
      arguments.push_back("--device=" + device.string());
    }
  }
  arguments.insert(arguments.end(), extra_arguments_.begin(), extra_arguments_.end());
  arguments.push_back(container.image);
  arguments.insert(arguments.end(), container.command.begin() + 1, container.command.end());
  return arguments;
}

ContainerExit Engine::run(const Container& container, const OutputHandler& on_output,
                          const std::stop_token& stop) const {
  const std::string name = formatted("{}{}-{}", name_prefix, container.owner_folder.filename().string(),
                                     random_hex(name_suffix_bytes));
  ContainerExit result;
  try {
    const Command command{.arguments = run_arguments(container, name), .time_limit = container.time_limit};
    const auto on_errors = [&](std::string_view bytes) {
      if (result.errors.size() < max_error_bytes) {
        result.errors += bytes;
      }
    };
    if (container.is_interactive) {
      result.exit = run_interactively(command, stop);
    } else {
      result.exit = run_process(command, stop, on_output, on_errors);
    }
  } catch (...) {
    remove(name);
    throw;
  }
  const bool is_kept = container.limits.memory_bytes > 0;
  if (is_kept) {
    result.oom_killed = result.exit.code == killed_exit_code && may_be_oom_killed(name_, name);
  }
  if (is_kept || !result.exit.succeeded()) {
    remove(name);
  }
  return result;
}

void Engine::remove(const std::string& container) const {
  Command command{.arguments = {name_, "rm", "--force", "--volumes", container}};
  if (name_ == "podman") {
    command.arguments.insert(command.arguments.end() - 1, {"--time=0", "--ignore"});
  }
  const Captured removal = capture(command);
  if (!removal.exit.succeeded() && !lower(removal.errors).contains("no such container")) {
    log::warning("cannot remove the container {}: {}", container, removal.failure_message());
  }
}

void Engine::remove_leftovers(const fs::path& work) const {
  const Captured listed = capture(
      {.arguments = {name_, "ps", "--all", "--filter=label=" + work_label(work), "--format={{.Names}}"}});
  for (const std::string& name : split(listed.output, "\n")) {
    std::string_view owner_name = std::string_view(name).substr(0, name.rfind('-'));
    if (consume_prefix(owner_name, name_prefix) && !fs::exists(work / owner_name)) {
      log::info("removing the container {}, whose worker has exited", name);
      remove(name);
    }
  }
}

}  // namespace gpumatrix::worker

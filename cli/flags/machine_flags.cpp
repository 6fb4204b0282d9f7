#include "cli/flags/machine_flags.hpp"

#include "cli/flags/quantities.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

constexpr std::int64_t max_slots = 1024;
/// By default, a worker runs one build for this many cores, because each build runs compilers in parallel.
constexpr unsigned cores_per_build = 4;
constexpr std::size_t max_secret_bytes = 64'000;
constexpr std::int64_t default_job_processes = 32'768;
/// The highest limit on processes that Linux accepts.
constexpr std::int64_t max_job_processes = 4'194'304;

/// Returns the paths that were passed to `flag`. Throws InputError if one does not exist or is the root.
std::vector<fs::path> existing_paths(std::string_view flag, const Strings& paths) {
  for (const std::string& path : paths) {
    if (!fs::exists(path) || fs::canonical(path) == "/") {
      throw InputError(formatted("{} needs an existing file or folder other than /, not '{}'", flag, path));
    }
  }
  return {paths.begin(), paths.end()};
}

/// Reads the secret for one --secret argument: `NAME` from the environment, or `NAME=FILE` from a file.
void add_secret(const std::string& argument, worker::WorkerOptions& options) {
  const std::size_t equals = argument.find('=');
  const std::string name = argument.substr(0, equals);
  std::string value = own_variable(name);
  if (equals != std::string::npos) {
    // Messages never show the text after '=', in case the user wrote the secret itself there.
    const fs::path file = argument.substr(equals + 1);
    if (std::error_code error; !fs::exists(file, error)) {
      throw InputError(formatted("the file for the secret {} does not exist", name),
                       "use --secret NAME=FILE for a file, or --secret NAME for an environment variable");
    }
    value = read_file(file, max_secret_bytes);
    value.erase(value.find_last_not_of("\r\n") + 1);
    options.sandbox.hidden.push_back(file);
  }
  if (trim(value).empty() || value.contains('\0')) {
    throw InputError(formatted("the secret {} is empty, or is not text", name),
                     equals == std::string::npos
                         ? formatted("set the environment variable {0}, or use --secret {0}=FILE", name)
                         : "write the secret's value to its file as plain text");
  }
  if (contains(options.passed_variables, name)) {
    throw InputError(formatted("{} is a secret, and --pass-env would give it to every job", name),
                     "remove --pass-env " + name);
  }
  options.secrets[name] = value;
}

/// Applies one --secret-project argument, which is `NAME=PROJECT`.
void limit_secret(const std::string& argument, worker::WorkerOptions& options) {
  const std::size_t equals = argument.find('=');
  const std::string name = argument.substr(0, equals);
  if (equals == std::string::npos || !is_plain_name(argument.substr(equals + 1))) {
    throw InputError(formatted("--secret-project needs NAME=PROJECT, not '{}'", argument),
                     "repeat the flag for each project");
  }
  if (!options.secrets.contains(name)) {
    throw InputError(formatted("--secret-project names {}, but no --secret does", name));
  }
  add_unique(options.secret_projects[name], argument.substr(equals + 1));
}

JobLimits default_limits(const MachineFlags& flags) {
  if (flags.job_processes > max_job_processes) {
    throw InputError(formatted("--job-processes can be at most {}", max_job_processes));
  }
  JobLimits limits{.processes = static_cast<int>(flags.job_processes.value_or(default_job_processes))};
  if (!flags.job_memory.empty()) {
    limits.memory_bytes = parse_size_flag("--job-memory", flags.job_memory);
  } else if (!flags.memory.empty()) {
    limits.memory_bytes = parse_size_flag("--memory", flags.memory);
  }
  return limits;
}

/// Returns the settings for installing toolkits on demand, or nothing if no --provision flag is set.
std::optional<worker::ProvisionOptions> provision_options(const MachineFlags& flags) {
  if (flags.provision.empty() && flags.provision_folder.empty() && flags.provision_packages.empty()) {
    return std::nullopt;
  }
  if (flags.provision != "conda") {
    throw InputError("toolkits can be installed only from conda-forge", "use --provision conda");
  }
  const std::string cache = own_variable("XDG_CACHE_HOME");
  const fs::path default_folder =
      (cache.empty() ? fs::path(own_variable("HOME")) / ".cache" : fs::path(cache)) / "gpumatrix/toolkits";
  return {{.folder = flags.provision_folder.empty() ? default_folder : fs::path(flags.provision_folder),
           .packages = flags.provision_packages}};
}

Strings parse_labels(const Strings& arguments) {
  Strings labels;
  for (const std::string& label : arguments) {
    if (!is_plain_name(label)) {
      throw InputError(formatted("'{}' is not a valid label", label),
                       "use up to 100 letters, digits, '.', '_' and '-', and repeat --label for each label");
    }
    add_unique(labels, lower(label));
  }
  return labels;
}

Resources offered_resources(const MachineFlags& flags) {
  constexpr std::int64_t max_cpus = 100'000;
  if (flags.cpus > max_cpus) {
    throw InputError(formatted("--cpus can be at most {}", max_cpus));
  }
  const Resources machine = worker::machine_resources();
  return {.cpus = static_cast<int>(flags.cpus.value_or(machine.cpus)),
          .memory_bytes =
              flags.memory.empty() ? machine.memory_bytes : parse_size_flag("--memory", flags.memory)};
}

}  // namespace

void ToolkitFlags::declare(Command& command) {
  command.option("--toolkit", "DIR", &folders,
                 "Use the CUDA toolkit in this folder, in preference to detected ones (repeatable)");
  command.flag("--no-search", no_search,
               "Do not detect toolkits or container engines; use only those that flags name");
}

worker::ToolkitSearch ToolkitFlags::search() const {
  return {.folders = {folders.begin(), folders.end()}, .usual_places = !no_search};
}

void MachineFlags::declare(Command& command) {
  toolkits.declare(command);
  command.option("--provision", "conda", &provision,
                 "Install a missing CUDA 12 or 13 toolkit from conda-forge when a job needs it");
  command.option("--provision-dir", "DIR", &provision_folder,
                 "Where --provision installs toolkits (default: ~/.cache/gpumatrix/toolkits)");
  command.option("--provision-package", "NAME", &provision_packages,
                 "An extra conda package for each toolkit, such as libnpp-static (repeatable)");
  command.option("--containers", "ENGINE", &containers,
                 "The container engine: podman, docker or none (default: the first that works)");
  command.option("--container-arg", "ARG", &container_arguments,
                 "An extra argument for 'podman run' or 'docker run' (repeatable)");
  command.option("--slots", "N", &slots,
                 "How many builds run at once, not counting GPU tests (default: one per 4 cores)");
  command.option("--label", "NAME", &labels,
                 "Give this machine a label, which jobs ask for with 'labels' (repeatable)");
  command.option("--cpus", "N", &cpus, "How many CPUs jobs can ask for with 'cpus' (default: all)");
  command.option("--memory", "SIZE", &memory,
                 "How much memory jobs can ask for with 'memory' (default: all)");
  command.option("--job-memory", "SIZE", &job_memory,
                 "The memory limit of a job that has no 'memory' key (default: --memory)");
  command.option("--job-processes", "N", &job_processes,
                 formatted("The most processes and threads in one job; 0 for no limit (default: {})",
                           default_job_processes));
  command.option("--cache-size", "SIZE", &cache_size,
                 "Size limit for cached sources, artifacts and pruned files; 0 for no cache (default: " +
                     cache_size + ")");
  command.flag("--no-ccache", no_ccache, "Do not run nvcc through ccache");
  command.option("--pass-env", "NAME", &passed_variables,
                 "Pass this environment variable to every job (repeatable)");
  command.option("--secret", "NAME[=FILE]", &secrets,
                 "A secret, read from $NAME or FILE, for jobs whose 'secrets' key lists it (repeatable)");
  command.option("--secret-project", "NAME=PROJECT", &secret_projects,
                 "Give the secret NAME only to the projects that this flag names (repeatable)");
  command.flag("--no-sandbox", no_sandbox, "Do not run jobs in a bubblewrap sandbox");
  command.option("--job-user", "NAME", &job_user, "Run jobs as this user (requires root)");
  command.option("--expose", "PATH", &exposed, "Let sandboxed jobs read this file or folder (repeatable)");
  command.option("--expose-rw", "PATH", &writable,
                 "Let sandboxed jobs read and write this file, folder or device (repeatable)");
  command.option("--hide", "PATH", &hidden, "Hide this file or folder from sandboxed jobs (repeatable)");
  command.option("--probe-interval", "TIME", &probe_interval,
                 "How often to run a health check on each idle GPU (default: " + probe_interval + ")");
  command.option("--probe-timeout", "TIME", &probe_timeout,
                 "The time limit for a GPU health check (default: " + probe_timeout + ")");
}

worker::WorkerOptions MachineFlags::worker_options() const {
  if (slots > max_slots) {
    throw InputError(formatted("--slots can be at most {}", max_slots));
  }
  const unsigned default_slots = std::max(1U, std::thread::hardware_concurrency() / cores_per_build);
  const char* default_engine = toolkits.no_search ? "none" : "auto";
  worker::WorkerOptions options{
      .slots = static_cast<int>(slots.value_or(default_slots)),
      .labels = parse_labels(labels),
      .resources = offered_resources(*this),
      .default_limits = default_limits(*this),
      .passed_variables = passed_variables,
      .sandbox = worker::SandboxOptions{.use_bubblewrap = !no_sandbox,
                                        .job_user = job_user,
                                        .readable = existing_paths("--expose", exposed),
                                        .writable = existing_paths("--expose-rw", writable),
                                        .hidden = existing_paths("--hide", hidden)},
      .containers = worker::EngineOptions{.name = containers.empty() ? default_engine : containers,
                                          .arguments = container_arguments},
      .provision = provision_options(*this),
      .cache_bytes = cache_size == "0" ? 0 : parse_size_flag("--cache-size", cache_size),
      .use_ccache = !no_ccache,
      .probes = worker::ProbeSettings{.interval = parse_duration_flag("--probe-interval", probe_interval),
                                      .time_limit = parse_duration_flag("--probe-timeout", probe_timeout)}};
  for (const std::string& secret : secrets) {
    add_secret(secret, options);
  }
  for (const std::string& argument : secret_projects) {
    limit_secret(argument, options);
  }
  return options;
}

}  // namespace gpumatrix::cli

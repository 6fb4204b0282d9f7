#include "cli/flags/machine_flags.hpp"

#include "cli/flags/quantities.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

constexpr std::int64_t max_slots = 1024;
/// Builds run compilers in parallel themselves.
constexpr unsigned cores_per_build = 4;
constexpr std::size_t max_secret_bytes = 64'000;

std::vector<fs::path> existing_paths(std::string_view flag, const Strings& paths) {
  for (const std::string& path : paths) {
    if (!fs::exists(path) || fs::canonical(path) == "/") {
      throw InputError(formatted("{} needs a file or a folder other than /, and '{}' is none", flag, path));
    }
  }
  return {paths.begin(), paths.end()};
}

/// `NAME`, from the environment, or `NAME=FILE`.
void add_secret(const std::string& given, worker::WorkerOptions& options) {
  const std::size_t equals = given.find('=');
  const std::string name = given.substr(0, equals);
  std::string value = own_variable(name);
  if (equals != std::string::npos) {
    // The rest is not quoted, in case it is the secret itself.
    const fs::path file = given.substr(equals + 1);
    if (std::error_code error; !fs::exists(file, error)) {
      throw InputError(formatted("there is no file at the path given for the secret {}", name),
                       "write --secret NAME=FILE, or --secret NAME for a variable");
    }
    value = read_file(file, max_secret_bytes);
    value.erase(value.find_last_not_of("\r\n") + 1);
    options.sandbox.hidden.push_back(file);
  }
  if (trim(value).empty() || value.contains('\0')) {
    throw InputError(formatted("the secret {} is empty, or is not text", name),
                     "set that variable, or write --secret NAME=FILE");
  }
  if (contains(options.passed_variables, name)) {
    throw InputError(formatted("{} is a secret, and --pass-env would give it to every job", name));
  }
  options.secrets[name] = value;
}

std::optional<worker::ProvisionOptions> provision_of(const MachineFlags& flags) {
  if (flags.provision.empty() && flags.provision_folder.empty() && flags.provision_packages.empty()) {
    return std::nullopt;
  }
  if (flags.provision != "conda") {
    throw InputError("toolkits can be installed only from conda-forge", "write --provision conda");
  }
  const std::string cache = own_variable("XDG_CACHE_HOME");
  const fs::path usual =
      (cache.empty() ? fs::path(own_variable("HOME")) / ".cache" : fs::path(cache)) / "gpumatrix/toolkits";
  return {{.folder = flags.provision_folder.empty() ? usual : fs::path(flags.provision_folder),
           .packages = flags.provision_packages}};
}

}  // namespace

void ToolkitFlags::declare(Command& command) {
  command.option("--toolkit", "DIR", &folders, "A CUDA toolkit to use, before any that are found");
  command.flag("--no-search", no_search, "Look for no toolkit or container engine that is not named");
}

worker::ToolkitSearch ToolkitFlags::search() const {
  return {.folders = {folders.begin(), folders.end()}, .usual_places = !no_search};
}

void MachineFlags::declare(Command& command) {
  toolkits.declare(command);
  command.option("--provision", "conda", &provision,
                 "Install a missing CUDA 12 or 13 from conda-forge when a job needs it");
  command.option("--provision-dir", "DIR", &provision_folder, "Where (default: ~/.cache/gpumatrix/toolkits)");
  command.option("--provision-package", "NAME", &provision_packages,
                 "A further package for each, as libnpp-static");
  command.option("--containers", "ENGINE", &containers,
                 "podman, docker or none, for entries with an image (default: the first that works)");
  command.option("--container-arg", "ARG", &container_arguments, "A further argument of the engine's 'run'");
  command.option("--slots", "N", &slots,
                 "Builds at once (default: one for every 4 cores); each GPU is a slot of its own");
  command.option("--cache-size", "SIZE", &cache_size,
                 "For sources, artifacts and pruned libraries; 0 for none (default: " + cache_size + ")");
  command.flag("--no-ccache", no_ccache, "Do not run nvcc through ccache");
  command.option("--pass-env", "NAME", &passed_variables, "A variable of this environment that jobs get too");
  command.option("--secret", "NAME[=FILE]", &secrets,
                 "A variable, or a file's content, for the jobs that list it in 'secrets'");
  command.flag("--no-sandbox", no_sandbox, "Do not run jobs under bubblewrap");
  command.option("--job-user", "NAME", &job_user, "Run jobs as this user; it takes root");
  command.option("--expose", "PATH", &exposed, "A file or folder that jobs may read in the sandbox");
  command.option("--expose-rw", "PATH", &writable, "A file, folder or device that they may write to");
  command.option("--hide", "PATH", &hidden, "One that they must not see");
  command.option("--probe-interval", "TIME", &probe_interval,
                 "How often an idle GPU is probed (default: " + probe_interval + ")");
  command.option("--probe-timeout", "TIME", &probe_timeout,
                 "How long a probe may take (default: " + probe_timeout + ")");
}

worker::WorkerOptions MachineFlags::worker_options() const {
  if (slots > max_slots) {
    throw InputError(formatted("--slots can be at most {}", max_slots));
  }
  const unsigned by_cores = std::max(1U, std::thread::hardware_concurrency() / cores_per_build);
  const char* usual_engine = toolkits.no_search ? "none" : "auto";
  worker::WorkerOptions options{
      .slots = static_cast<int>(slots.value_or(by_cores)),
      .passed_variables = passed_variables,
      .sandbox = {.use_bubblewrap = !no_sandbox,
                  .job_user = job_user,
                  .readable = existing_paths("--expose", exposed),
                  .writable = existing_paths("--expose-rw", writable),
                  .hidden = existing_paths("--hide", hidden)},
      .containers = {.name = containers.empty() ? usual_engine : containers,
                     .arguments = container_arguments},
      .provision = provision_of(*this),
      .cache_bytes = cache_size == "0" ? 0 : parse_size_flag("--cache-size", cache_size),
      .use_ccache = !no_ccache,
      .probes = worker::ProbeSettings{.interval = parse_duration_flag("--probe-interval", probe_interval),
                                      .time_limit = parse_duration_flag("--probe-timeout", probe_timeout)}};
  for (const std::string& secret : secrets) {
    add_secret(secret, options);
  }
  return options;
}

}  // namespace gpumatrix::cli

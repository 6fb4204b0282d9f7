#include "cli/commands.hpp"
#include "cli/flags/machine_flags.hpp"
#include "cli/flags/server_flags.hpp"
#include "cli/render/machine.hpp"
#include "cli/support/terminal.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "worker/gpu/driver.hpp"

namespace gpumatrix::cli {
namespace {

constexpr std::int64_t low_disk_space_bytes = 5'000'000'000;
constexpr Duration server_timeout = std::chrono::seconds(10);

/// The arguments of `gpumatrix doctor`.
struct Options {
  ServerFlags server;
  MachineFlags machine;
  std::string work;
  bool no_gpu = false;
};

/// Checks whether this machine is ready to be a worker, and prints a line for each result.
class Doctor {
public:
  explicit Doctor(const Options& options) : options_(options), settings_(options.machine.worker_options()) {}

  /// Runs every check. Returns ExitCode::failed if any found a problem; warnings do not count.
  ExitCode run_checks() {
    run_check("toolkit", &Doctor::check_toolkits);
    run_check("containers", &Doctor::check_containers);
    run_check("GPU", &Doctor::check_gpus);
    run_check("isolation", &Doctor::check_isolation_and_disk);
    run_check("limits", &Doctor::check_limits);
    run_check("programs", &Doctor::check_programs);
    run_check("server", &Doctor::check_server);
    if (!has_gpu_ && (!can_build_ || settings_.slots == 0)) {
      topic_ = "jobs";
      report(Tone::bad, "a worker on this machine could neither build CUDA code nor test it",
             "builds need a CUDA toolkit or a container engine, and --slots above 0; tests need a GPU");
    }
    return has_problem_ ? ExitCode::failed : ExitCode::passed;
  }

private:
  /// Prints one result for the current topic. `tone` is good, caution or bad.
  void report(Tone tone, const std::string& message, const std::string& fix = {}) {
    const std::map<Tone, std::string> words{
        {Tone::good, "ok"}, {Tone::caution, "warning"}, {Tone::bad, "problem"}};
    has_problem_ = has_problem_ || tone == Tone::bad;
    print_result(
        formatted("{}  {:<10}  {}\n{}", styled(Stream::out, tone, formatted("{:<7}", words.at(tone))), topic_,
                  printable(message), fix.empty() ? "" : formatted("{:21}fix: {}\n", "", printable(fix))));
  }

  /// Runs one check. An error that would stop a worker from starting is reported as a problem, so that the
  /// remaining checks still run.
  void run_check(const char* topic, void (Doctor::*check)()) {
    topic_ = topic;
    try {
      (this->*check)();
    } catch (const InputError& error) {
      report(Tone::bad, error.what(), error.fix());
    } catch (const std::runtime_error& error) {
      report(Tone::bad, error.what());
    }
  }

  void check_toolkits() {
    const std::vector<worker::Toolkit> found = worker::find_toolkits(options_.machine.toolkits.search());
    for (const worker::Toolkit& toolkit : found) {
      const ToolkitInfo& info = toolkit.info;
      const std::string name = formatted("CUDA {} in {}", info.version.text(), info.path);
      if (info.compilers.empty()) {
        report(Tone::caution, name + " supports none of the installed host compilers",
               formatted("install g++-{} or older", toolkit.facts.compilers.newest_gcc));
        continue;
      }
      can_build_ = true;
      const std::string description = formatted("{}, with {}", name, describe_compilers(info));
      if (info.nvprune) {
        report(Tone::good, description);
      } else {
        report(Tone::caution, description + ", but no nvprune",
               "if your matrix prunes libraries, install this toolkit's cuda-nvprune package");
      }
    }
    if (settings_.provision) {
      const auto offers = worker::Provisioner(*settings_.provision).offers();
      can_build_ = true;
      report(Tone::good,
             formatted("CUDA {} to {} can be installed on demand, in {}", offers.front().version.text(),
                       offers.back().version.text(), settings_.provision->folder.string()));
    } else if (found.empty()) {
      report(Tone::caution, "no CUDA toolkit was found",
             "to build on this machine, pass --toolkit DIR or --provision conda");
    }
  }

  void check_containers() {
    const worker::Engine engine(settings_.containers);
    if (!engine.name().empty()) {
      can_build_ = true;
      if (const worker::LimitSupport& limits = engine.limit_support(); limits.is_complete()) {
        report(Tone::good, engine.name());
      } else {
        report(Tone::caution,
               formatted("{} works, but would not enforce jobs' limits on {}", engine.name(),
                         list_in_words(limits.names(false))),
               "set no such limit with --container-arg; a rootless engine also needs cgroups v2, with the "
               "controllers memory, cpu and pids delegated to "
               "its user");
      }
    } else if (engine.unavailable_reason().empty()) {
      report(Tone::good, "disabled by --containers none or --no-search");
    } else {
      report(Tone::caution, engine.unavailable_reason(),
             "to run jobs in container images, install Podman or give this user access to Docker");
    }
  }

  void check_gpus() {
    if (options_.no_gpu) {
      report(Tone::good, "disabled by --no-gpu");
      return;
    }
    const worker::DiscoveredGpus discovered = worker::discover_gpus();
    if (discovered.gpus.empty() && discovered.no_gpu_reason == worker::no_driver_message) {
      report(Tone::caution, discovered.no_gpu_reason,
             "to run tests on this machine, install the NVIDIA driver; to only build, pass --no-gpu");
    } else if (discovered.gpus.empty()) {
      report(Tone::caution, discovered.no_gpu_reason,
             "run nvidia-smi, and check CUDA_VISIBLE_DEVICES and the permissions of /dev/nvidia*");
    }
    for (const Gpu& gpu : discovered.gpus) {
      const std::string fault =
          worker::check_gpu(gpu, settings_.probes.value_or(worker::ProbeSettings()).time_limit, {}).fault;
      const std::string name =
          formatted("{}, {}, {}", describe_gpu(gpu), format_size(gpu.memory_bytes), gpu.uuid);
      if (fault.empty()) {
        has_gpu_ = true;
        report(Tone::good, name + ", ran a test kernel");
      } else {
        report(Tone::bad, formatted("{} failed its health check, and would get no jobs: {}", name, fault),
               "stop any process that fills the GPU's memory, or look for Xid errors in dmesg");
      }
    }
  }

  void check_isolation_and_disk() {
    const fs::path work = options_.work.empty() ? fs::temp_directory_path() : fs::path(options_.work);
    fs::create_directories(work);
    const ScratchFolder folder(work);
    worker::SandboxOptions sandbox_options = settings_.sandbox;
    if (!options_.server.token_file.empty()) {
      sandbox_options.hidden.emplace_back(options_.server.token_file);
    }
    const auto sandbox = worker::Sandbox::set_up(sandbox_options, folder.path());
    if (sandbox.isolation_methods().empty()) {
      const bool is_disabled = !sandbox_options.use_bubblewrap;
      report(
          Tone::caution,
          "jobs would not be isolated: " + (is_disabled ? "--no-sandbox is set" : sandbox.bubblewrap_error),
          is_disabled
              ? "omit --no-sandbox, or run as root with --job-user"
              : "install bubblewrap and let it create user namespaces, or run as root with --job-user");
    } else {
      report(Tone::good, join(sandbox.isolation_methods(), " and "));
    }
    topic_ = "disk";
    const std::int64_t free_space = free_bytes(work);
    const std::string description = formatted("{} free in {}", format_size(free_space), work.string());
    if (free_space < low_disk_space_bytes) {
      report(Tone::caution, description, "set --work to a folder on a disk with more free space");
    } else {
      report(Tone::good, description);
    }
  }

  void check_limits() {
    const worker::LimitSupport limits = parent_cgroup_.support();
    if (limits.is_complete()) {
      report(Tone::good, formatted("{}, through cgroups v{}", list_in_words(limits.names()),
                                   parent_cgroup_.cgroup.at(worker::Controller::memory).is_v2 ? 2 : 1));
    } else {
      report(Tone::caution,
             formatted("limits on {} would not be enforced: {}", list_in_words(limits.names(false)),
                       parent_cgroup_.problem),
             "start the worker and this check in a cgroup of their own, as with: systemd-run --scope -p "
             "Delegate=yes");
    }
  }

  void check_programs() {
    if (!find_program("bash")) {
      report(Tone::bad, "bash was not found; every build and test script needs it", "install bash");
    }
    if (!find_program("git")) {
      report(Tone::caution, "git was not found; runs that are submitted with --git need it", "install git");
    }
  }

  void check_server() {
    const net::Credentials credentials = options_.server.credentials();
    if (credentials.token.empty()) {
      report(Tone::caution, "the connection was not checked, because no token is set",
             "pass the --server and --token-file that the worker will use");
      return;
    }
    const std::string url = credentials.server.url();
    try {
      // Test the token without registering a worker, by asking for a file of attempt 0, which never exists. A
      // worker token gets 404 ("no attempt"), and any other token gets 401 or 403.
      net::ApiClient(credentials)
          .send({.target = "attempts/0/blobs/" + Digest().text(), .timeout = server_timeout});
      report(Tone::bad, url + " is not a gpumatrix server");
    } catch (const net::ApiError& error) {
      if (error.status() == 404 && error.problem().detail.contains("no attempt")) {
        report(Tone::good, url + " accepts this token as a worker token");
      } else if (error.status() == 401 || error.status() == 403) {
        report(Tone::bad, formatted("{}: {}", url, error.what()),
               "on the server, run: gpumatrix token create --data DIR --role worker");
      } else {
        report(Tone::bad, formatted("{}: {}", url, error.what()),
               "check that --server is the address of a gpumatrix server");
      }
    } catch (const net::UntrustedServer& error) {
      report(Tone::bad, error.what(),
             "if the server's certificate is from a private CA, pass --ca-file FILE");
    } catch (const net::ConnectionError& error) {
      report(Tone::bad, error.what(), "check --server, the server's --listen, and any firewall between them");
    }
  }

  const Options& options_;
  worker::WorkerOptions settings_;
  worker::ParentCgroup parent_cgroup_ = worker::ParentCgroup::set_up();
  /// The name of the current check, which is the second column of the output.
  const char* topic_ = "";
  bool can_build_ = false;
  /// True if at least one GPU passed its health check.
  bool has_gpu_ = false;
  bool has_problem_ = false;
};

ExitCode doctor(const Options& options) {
  return Doctor(options).run_checks();
}

}  // namespace

void add_doctor(Command program) {
  Command command =
      program.add("doctor", "Check whether this machine is ready to be a worker, and suggest fixes");
  Options& options = command.set_action(doctor);
  command.option("--work", "DIR", &options.work,
                 "The worker's folder for builds and tests (default: the system's temporary folder)");
  options.machine.declare(command);
  command.flag("--no-gpu", options.no_gpu, "Skip the GPU checks, as for a worker that only builds");
  options.server.declare(command);
}

}  // namespace gpumatrix::cli

#include "cli/client/follow.hpp"
#include "cli/client/save.hpp"
#include "cli/client/submission.hpp"
#include "cli/commands.hpp"
#include "cli/flags/machine_flags.hpp"
#include "cli/render/machine.hpp"
#include "cli/support/browser.hpp"
#include "cli/support/terminal.hpp"
#include "core/log/log.hpp"
#include "server/server.hpp"

namespace gpumatrix::cli {
namespace {

/// The arguments of `gpumatrix run`.
struct Options {
  RunFlags run;
  OutputFlags result;
  MachineFlags machine;
  std::string config;
  std::string work;
  std::string output;
  bool serve = false;
  std::optional<std::int64_t> port;
};

/// Runs a server or a worker on its own thread, and stops it on destruction. `on_failure` is called if the
/// daemon throws.
template <class Daemon>
class DaemonThread {
public:
  DaemonThread(Daemon& daemon, std::function<void()> on_failure)
      : thread_([&daemon, on_failure = std::move(on_failure)](const std::stop_token& stop) {
          const std::stop_callback on_stop(stop, [&] { daemon.stop(); });
          try {
            daemon.run();
          } catch (const std::exception& error) {
            log::error("{}", error.what());
            on_failure();
          }
        }) {}

private:
  std::jthread thread_;
};

/// Prints the toolkits and GPUs that the run can use. `provisions` is true if toolkits are installed on
/// demand.
void print_machine(const worker::Machine& machine, bool no_gpu, bool provisions) {
  Strings releases;
  for (const worker::Toolkit& toolkit : machine.toolkits) {
    add_unique(releases, release_of(toolkit.info.version).text());
  }
  if (provisions) {
    releases.emplace_back("any 12.x or 13.x on demand");
  }
  if (releases.empty()) {
    print_note("toolkits: none found; pass --toolkit DIR or --provision conda\n");
  } else {
    print_note(formatted("toolkits: {}\n", join(releases, ", ")));
  }
  if (!machine.gpus.gpus.empty()) {
    print_note(formatted("GPUs: {}\n", join(machine.gpus.gpus, "; ", describe_gpu)));
  } else if (!no_gpu) {
    print_note(
        formatted("GPUs: none, because {}. Pass --no-gpu to only build.\n", machine.gpus.no_gpu_reason));
  }
}

/// Saves the run's files, because the embedded server's data is deleted on exit. If `output` is empty, only
/// the logs and the outputs of failed jobs are saved, in a new temporary folder.
void save_output(net::ApiClient& client, const RunView& run, const std::string& output) {
  if (!output.empty()) {
    save_run(client, run, output);
    return;
  }
  std::optional<ScratchFolder> logs;
  for (const JobView& job : run.jobs) {
    if (job.state == JobState::failed && job.attempt) {
      if (!logs) {
        logs.emplace(fs::temp_directory_path(), "gpumatrix-logs");
      }
      save_log(client, job, logs->path());
      save_outputs(client, job, logs->path());
    }
  }
  if (logs) {
    print_note(formatted("the full logs of the failed jobs are in {}\n", logs->keep().string()));
  }
}

/// Starts a server and a worker inside this process, submits the run to them, and follows it to its verdict.
ExitCode run(const Options& options) {
  options.result.reset_reports();
  log::set_level(log::Level::warning);
  if (options.port && (!options.serve || !std::in_range<std::uint16_t>(*options.port))) {
    throw InputError("--port needs --serve, and must be at most 65535");
  }
  // Keep only the config file's pools, so that a local run sends no commit statuses or webhooks.
  const server::Config config{.pools = server::load_config(options.config).pools};
  Submission submission(options.run);
  worker::WorkerOptions settings = options.machine.worker_options();
  Output output(options.result, submission.matrix_file(), {});
  for (const std::string& folder : {options.work, options.output}) {
    if (!folder.empty()) {
      fs::create_directories(folder);
    }
  }
  // GPUs are detected even with --no-gpu, because `archs: native` builds for this machine's GPUs.
  const worker::Machine machine = worker::detect_machine(options.machine.toolkits.search(), true);
  print_machine(machine, options.run.no_gpu, settings.provision.has_value());

  Interrupts interrupts;
  const ScratchFolder folder(options.work.empty() ? fs::temp_directory_path() : fs::path(options.work));
  server::Server server(
      {.data = folder.path() / "data",
       .listener = {.address = {.host = "127.0.0.1",
                                .port = static_cast<std::uint16_t>(options.port.value_or(0))}},
       .config = config,
       .policy = {.closed_fleet = true}});
  const net::Credentials credentials{.server = server.address(),
                                     .token = server.tokens().create(Role::admin, "run", system_time())};
  // If the server or the worker dies, the run can never end, so the command aborts as on a second Ctrl-C.
  const auto abort_run = [&] { interrupts.trigger_both(); };
  const DaemonThread server_thread(server, abort_run);
  settings.work = folder.path() / "work";
  settings.fingerprint_scope = worker::FingerprintScope::this_machine;
  settings.sandbox.whole_machine = true;
  settings.sandbox.hidden.push_back(folder.path());
  if (options.run.no_gpu) {
    settings.probes.reset();
  }
  if (!settings.sandbox.job_user.empty()) {
    fs::permissions(folder.path(), fs::perms::others_exec, fs::perm_options::add);
  }
  worker::Worker worker(credentials, settings, machine);
  worker.register_with_server();
  const DaemonThread worker_thread(worker, abort_run);

  net::ApiClient client(credentials, interrupts.first());
  const RunView started = submission.send(client, interrupts, output.annotations());
  const std::string dashboard =
      formatted("{}/#/runs/{}?token={}", credentials.server.url(), started.id, credentials.token);
  if (options.serve) {
    print_note(formatted("dashboard: {}\n", dashboard));
    open_in_browser(dashboard, folder.path());
  }
  const RunView result = follow_run(client, started, interrupts, OnInterrupt::cancel_run);
  save_output(client, result, options.output);
  const ExitCode code = output.print(client, result);
  if (options.serve && !interrupts.first().stop_requested()) {
    print_note(formatted("the dashboard stays up until Ctrl-C: {}\n", dashboard));
    while (!interrupts.first().stop_requested()) {
      net::pause_for(std::chrono::hours(1), interrupts.first());
    }
  }
  return code;
}

}  // namespace

void add_run(Command program) {
  Command command = program.add("run", "Build and test a matrix on this machine; no server is needed");
  Options& options = command.set_action(run);
  options.run.declare(command);
  options.result.declare(command);
  options.machine.declare(command);
  command.option("-o,--output", "DIR", &options.output,
                 "Save all logs, artifacts, test outputs and lists of launched kernels in this folder");
  command.flag("--serve", options.serve,
               "Open the run in the web dashboard, and keep serving it until Ctrl-C");
  command.option("--port", "N", &options.port, "The dashboard's port, with --serve (default: any free port)");
  command.option("--work", "DIR", &options.work,
                 "The folder to build and test in (default: the system's temporary folder)");
  command.option("--config", "FILE", &options.config, "A server config file to read named GPU pools from");
}

}  // namespace gpumatrix::cli

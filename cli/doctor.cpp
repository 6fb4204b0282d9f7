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

constexpr std::int64_t little_room_bytes = 5'000'000'000;
constexpr Duration server_patience = std::chrono::seconds(10);

struct Options {
  ServerFlags server;
  MachineFlags machine;
  std::string work;
  bool no_gpu = false;
};

class Doctor {
public:
  explicit Doctor(const Options& options) : options_(options), settings_(options.machine.worker_options()) {}

  ExitCode examine() {
    guarded("toolkit", &Doctor::toolkits);
    guarded("containers", &Doctor::containers);
    guarded("GPU", &Doctor::gpus);
    guarded("isolation", &Doctor::isolation);
    guarded("programs", &Doctor::programs);
    guarded("server", &Doctor::server);
    if (!has_gpu_ && (!can_build_ || settings_.slots == 0)) {
      topic_ = "jobs";
      say(Tone::bad, "this worker could neither build nor test",
          "give it a toolkit, a container engine or a GPU");
    }
    return has_problem_ ? ExitCode::failed : ExitCode::passed;
  }

private:
  void say(Tone tone, const std::string& what, const std::string& fix = {}) {
    const std::map<Tone, std::string> words{
        {Tone::good, "ok"}, {Tone::caution, "warning"}, {Tone::bad, "problem"}};
    has_problem_ = has_problem_ || tone == Tone::bad;
    print_result(
        formatted("{}  {:<10}  {}\n{}", styled(Stream::out, tone, formatted("{:<7}", words.at(tone))), topic_,
                  printable(what), fix.empty() ? "" : formatted("{:21}fix: {}\n", "", printable(fix))));
  }

  /// What would keep a worker from starting is one problem among others here.
  void guarded(const char* topic, void (Doctor::*examination)()) {
    topic_ = topic;
    try {
      (this->*examination)();
    } catch (const InputError& error) {
      say(Tone::bad, error.what(), error.fix());
    } catch (const std::runtime_error& error) {
      say(Tone::bad, error.what());
    }
  }

  void toolkits() {
    const std::vector<worker::Toolkit> found = worker::find_toolkits(options_.machine.toolkits.search());
    for (const worker::Toolkit& toolkit : found) {
      const ToolkitInfo& info = toolkit.info;
      const std::string name = formatted("CUDA {} in {}", info.version.text(), info.path);
      if (info.compilers.empty()) {
        say(Tone::caution, name + " accepts no compiler here",
            formatted("install g++-{} or older", toolkit.facts.compilers.newest_gcc));
        continue;
      }
      can_build_ = true;
      say(info.nvprune ? Tone::good : Tone::caution,
          formatted("{}, with {}{}", name, describe_compilers(info), info.nvprune ? "" : ", but no nvprune"),
          info.nvprune ? "" : "for entries that prune, install its cuda-nvprune package");
    }
    if (settings_.provision) {
      const auto offers = worker::Provisioner(*settings_.provision).offers();
      can_build_ = true;
      say(Tone::good, formatted("CUDA {} to {} on demand, in {}", offers.front().version.text(),
                                offers.back().version.text(), settings_.provision->folder.string()));
    } else if (found.empty()) {
      say(Tone::caution, "none was found", "to build here, give --toolkit DIR, or --provision conda");
    }
  }

  void containers() {
    const worker::Engine engine(settings_.containers);
    if (!engine.name().empty()) {
      can_build_ = true;
      say(Tone::good, engine.name());
    } else if (engine.trouble().empty()) {
      say(Tone::good, "none, as the flags ask");
    } else {
      say(Tone::caution, engine.trouble(),
          "for entries with an image, install Podman, or let this user reach Docker");
    }
  }

  void gpus() {
    const worker::GpuSurvey survey = options_.no_gpu ? worker::GpuSurvey() : worker::probe_gpus();
    if (options_.no_gpu) {
      say(Tone::good, "none, as the flags ask");
    } else if (survey.gpus.empty()) {
      say(Tone::caution, survey.why_none,
          survey.why_none == worker::no_driver
              ? "to test here, install the driver; to only build, give --no-gpu"
              : "see what nvidia-smi says, and check CUDA_VISIBLE_DEVICES and the modes of /dev/nvidia*");
    }
    for (const Gpu& gpu : survey.gpus) {
      const std::string fault =
          worker::check_gpu(gpu, settings_.probes.value_or(worker::ProbeSettings()).time_limit, {}).fault;
      const std::string name =
          formatted("{}, {}, {}", describe_gpu(gpu), format_size(gpu.memory_bytes), gpu.uuid);
      has_gpu_ = has_gpu_ || fault.empty();
      fault.empty() ? say(Tone::good, name + ", runs a kernel")
                    : say(Tone::bad, formatted("{} would be in quarantine: {}", name, fault),
                          "end what fills its memory, or look for Xid lines in dmesg");
    }
  }

  void isolation() {
    const fs::path work = options_.work.empty() ? fs::temp_directory_path() : fs::path(options_.work);
    fs::create_directories(work);
    const ScratchFolder folder(work);
    worker::SandboxOptions wanted = settings_.sandbox;
    if (!options_.server.token_file.empty()) {
      wanted.hidden.emplace_back(options_.server.token_file);
    }
    const auto sandbox = worker::Sandbox::set_up(wanted, folder.path());
    if (sandbox.names().empty()) {
      say(Tone::caution,
          "none: " + (wanted.use_bubblewrap ? sandbox.bubblewrap_trouble : "--no-sandbox is given"),
          "install bubblewrap and allow it user namespaces, or run as root with --job-user");
    } else {
      say(Tone::good, join(sandbox.names(), " and "));
    }
    topic_ = "disk";
    const std::int64_t room = free_bytes(work);
    say(room < little_room_bytes ? Tone::caution : Tone::good,
        formatted("{} free in {}", format_size(room), work.string()),
        room < little_room_bytes ? "give --work a folder on a larger disk" : "");
  }

  void programs() {
    if (!find_program("bash")) {
      say(Tone::bad, "there is no bash, which runs every script", "install bash");
    }
    if (!find_program("git")) {
      say(Tone::caution, "there is no git, which runs with --git need", "install git");
    }
  }

  void server() {
    const net::Credentials credentials = options_.server.credentials();
    if (credentials.token.empty()) {
      say(Tone::caution, "not tried, since there is no token",
          "give --server and --token-file, as to the worker");
      return;
    }
    const std::string url = credentials.server.url();
    try {
      // There is no attempt 0, and only a worker is told so.
      net::ApiClient(credentials)
          .send({.target = "attempts/0/blobs/" + Digest().text(), .patience = server_patience});
      say(Tone::bad, url + " is not a gpumatrix server");
    } catch (const net::ApiError& error) {
      if (error.status() == 404 && error.problem().detail.contains("no attempt")) {
        say(Tone::good, url + " takes this token for a worker's");
      } else {
        const bool is_token = error.status() == 401 || error.status() == 403;
        say(Tone::bad, formatted("{}: {}", url, error.what()),
            is_token ? "on the server, run: gpumatrix token create --data DIR --role worker"
                     : "check that the address is a gpumatrix server's");
      }
    } catch (const net::UntrustedServer& error) {
      say(Tone::bad, error.what(), "if its certificate is from your own authority, name that with --ca-file");
    } catch (const net::ConnectionError& error) {
      say(Tone::bad, error.what(), "check --server, the server's --listen, and any firewall between");
    }
  }

  const Options& options_;
  worker::WorkerOptions settings_;
  const char* topic_ = "";
  bool can_build_ = false;
  bool has_gpu_ = false;
  bool has_problem_ = false;
};

ExitCode doctor(const Options& options) {
  return Doctor(options).examine();
}

}  // namespace

void add_doctor(Command program) {
  Command command =
      program.add("doctor", "Show what a worker with these flags would have, and how to mend what it lacks");
  Options& options = command.runs(doctor);
  command.option("--work", "DIR", &options.work, "The folder that it would work in");
  options.machine.declare(command);
  command.flag("--no-gpu", options.no_gpu, "Leave this machine's GPUs alone");
  options.server.declare(command);
}

}  // namespace gpumatrix::cli

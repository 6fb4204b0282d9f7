#include <sys/file.h>

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "worker/container/host_files.hpp"
#include "worker/gpu/device_nodes.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/executor.hpp"
#include "worker/steps/guest.hpp"
#include "worker/steps/job_environment.hpp"
#include "worker/steps/phase_error.hpp"

namespace gpumatrix::worker {
namespace {

/// The time allowed for pruning and the audit, in addition to the script's own time limit.
constexpr Duration other_phases_limit = std::chrono::hours(2);
constexpr Duration stuck_check_interval = std::chrono::seconds(1);

/// Returns the results that the guest process in the container wrote to the job's folder, or nullopt if it
/// has not written them yet.
std::optional<ExecutionFacts> read_guest_facts(const fs::path& folder) {
  const fs::path file = folder / guest::facts_file;
  try {
    if (std::error_code ignored; fs::is_regular_file(fs::symlink_status(file, ignored))) {
      return decode_json<ExecutionFacts>(read_file(file, guest::max_message_bytes));
    }
  } catch (const InputError&) {
    return std::nullopt;  // The guest is still writing the file.
  }
  return std::nullopt;
}

bool reports_stuck_processes(const std::optional<ExecutionFacts>& facts) {
  return facts && facts->exit && facts->exit->stuck;
}

/// Runs a job in a container. A copy of this program, called the guest, runs the job's phases inside the
/// container; see guest.hpp.
class ContainerExecutor : public Executor {
public:
  ContainerExecutor(const WorkerContext& worker, const JobSpec& spec, const JobDirectory& job_directory,
                    std::string image)
      : worker_(worker), spec_(spec), job_directory_(job_directory), image_(std::move(image)) {}

  [[nodiscard]] Toolchain toolchain() const override {
    return {.image = image_,
            .facts = entry_toolkit_facts(spec_),
            .inherited = worker_.passed,
            .isolation = worker_.containers.engine().settings(),
            .limits = worker_.containers.engine().limit_support()};
  }

  std::string fingerprint() override { return image_; }

  ExecutionFacts execute(const ExecutionRequest& request, const OutputHandler& on_output,
                         const std::stop_token& stop) override {
    const ContainerExit run = run_guest(request, on_output, stop);
    std::optional<ExecutionFacts> facts = read_guest_facts(job_directory_.host_path());
    // The kernel usually kills a process of the script, which the guest then reports. It kills the guest if
    // the memory is in files under /dev/shm, or if the audit needs too much.
    if (!facts && run.oom_killed) {
      throw PhaseError(
          FailureKind::memory,
          formatted("the job's container was killed, probably for exceeding its memory limit of {}",
                    format_size(request.limits.memory_bytes)));
    }
    if (!facts || !(run.exit.succeeded() || reports_stuck_processes(facts))) {
      throw PhaseError(FailureKind::image_unavailable,
                       formatted("the job's container failed: {}", run.failure_message()));
    }
    // The job can tamper with the results that the guest writes, so their list of artifacts is not trusted.
    // The worker searches for the artifacts again.
    if (!facts->artifacts.empty() && !request.reuse) {
      reclaim_source(job_directory_);
      facts->artifacts = find_artifacts(spec_.build.artifacts, job_directory_.source());
    }
    return *std::move(facts);
  }

private:
  [[nodiscard]] Container container_for(const ExecutionRequest& request) const {
    const std::vector<Gpu>& gpus = request.assignment.gpus;
    Container container{.owner_folder = worker_.containers.worker_folder(),
                        .image = image_,
                        .command = program_in_container().command({guest::argument}),
                        .volumes = gpus.empty() ? Strings() : driver_volumes(),
                        .devices = device_nodes_for(gpus),
                        .identity = job_directory_.transfer_to_job_user(),
                        .time_limit = spec_.script.timeout + other_phases_limit,
                        .limits = request.limits,
                        .is_interactive = request.opens_shell};
    container.volumes.push_back(
        formatted("{}:{}", job_directory_.host_path().string(), job_directory_.job_path().string()));
    container.volumes.push_back(
        formatted("{}:{}:ro", worker_.containers.program_folder().string(), program_mount));
    return container;
  }

  /// Runs the guest in a container. Returns when the guest exits or reports processes that cannot be killed,
  /// or when a stop is requested.
  [[nodiscard]] ContainerExit run_guest(const ExecutionRequest& request, const OutputHandler& on_output,
                                        const std::stop_token& stop) const {
    const fs::path& folder = job_directory_.host_path();
    write_file(folder / guest::request_file, encode_json(request));
    File keep_alive = File::create(folder / guest::keep_alive_file);
    keep_alive.try_lock();
    const std::stop_source end_container;
    const std::stop_callback on_stop(stop, [&] {
      ::flock(keep_alive.descriptor(), LOCK_UN);
      end_container.request_stop();
    });
    // A container cannot exit while one of its processes is blocked in the driver. Stop waiting for the
    // container as soon as the guest reports such a process.
    const std::jthread watcher([&](const std::stop_token& ended) {
      while (!ended.stop_requested() && !reports_stuck_processes(read_guest_facts(folder))) {
        net::pause_for(stuck_check_interval, ended);
      }
      end_container.request_stop();
    });
    return worker_.containers.engine().run(container_for(request), on_output, end_container.get_token());
  }

  const WorkerContext& worker_;
  const JobSpec& spec_;
  const JobDirectory& job_directory_;
  std::string image_;
};

}  // namespace

std::unique_ptr<Executor> make_container_executor(const WorkerContext& worker, const Assignment& assignment,
                                                  const JobDirectory& job_directory,
                                                  const std::stop_token& stop) {
  try {
    return std::make_unique<ContainerExecutor>(worker, assignment.spec, job_directory,
                                               worker.containers.engine().fetch(assignment.spec.image, stop));
  } catch (const std::runtime_error& error) {
    throw PhaseError(FailureKind::image_unavailable, error.what());
  }
}

}  // namespace gpumatrix::worker

#include "worker/steps/guest.hpp"

#include <sys/file.h>
#include <unistd.h>
#include <csignal>
#include <thread>

#include "core/files/tree.hpp"
#include "core/log/log.hpp"
#include "core/protocol/json.hpp"
#include "worker/container/host_files.hpp"
#include "worker/gpu/probe.hpp"
#include "worker/steps/execution.hpp"
#include "worker/steps/phase_error.hpp"
#include "worker/toolkit/compilers.hpp"
#include "worker/toolkit/search.hpp"

namespace gpumatrix::worker {
namespace {

/// Checks that the test's GPUs work in the container, and returns the path of the driver library there.
/// Without this check, a test that skips when it finds no GPU would pass, and any other test would fail as if
/// the user's code were wrong.
fs::path require_assigned_gpus(const std::vector<Gpu>& assigned, const std::stop_token& stop) {
  const DiscoveredGpus visible = discover_gpus(stop);
  for (const Gpu& gpu : assigned) {
    if (std::ranges::find(visible.gpus, gpu.uuid, &Gpu::uuid) == visible.gpus.end()) {
      throw PhaseError(FailureKind::image_unavailable,
                       formatted("{} cannot be used in the container{}{}", gpu.uuid,
                                 visible.no_gpu_reason.empty() ? "" : ": ", visible.no_gpu_reason));
    }
  }
  return visible.gpus.at(0).driver_library;
}

/// True if the container image has the CUDA runtime of `release`. NVIDIA's runtime images have no nvcc to
/// ask, but state their version in the CUDA_VERSION variable.
bool has_runtime(const CudaVersion& release) {
  const auto version = CudaVersion::parse(own_variable("CUDA_VERSION"));
  return version && release_of(*version) == release_of(release);
}

/// Throws a PhaseError that lists the tools that the job needs, and those that the container image has.
[[noreturn]] void reject_image(const JobSpec& spec, const ToolkitRegistry& registry) {
  const bool prunes = requirements_of(spec).nvprune;
  const std::string compiler = spec.compiler ? spec.compiler->text() : "a host compiler";
  if (!spec.has_toolkit() && !spec.cell.cuda) {
    throw PhaseError(FailureKind::image_unsuitable,
                     formatted("the job needs {}, but the image {} does not have it", compiler, spec.image));
  }
  const std::string packages = spec.packages.empty() ? "" : " and the packages " + join(spec.packages, ", ");
  const std::string offers = join(registry.offers(), "; ", [](const ToolkitInfo& toolkit) {
    const std::string compilers =
        join(toolkit.compilers, ", ", [](const HostCompiler& host) { return host.compiler.text(); });
    return formatted("CUDA {} with {}{}", toolkit.version.text(),
                     compilers.empty() ? "no supported host compiler" : compilers,
                     toolkit.nvprune ? " and nvprune" : "");
  });
  throw PhaseError(
      FailureKind::image_unsuitable,
      formatted("the job needs CUDA {}{}{}{}, but the image {} has {}",
                spec.cell.cuda.value_or(spec.cuda).text(),
                spec.kind == JobKind::build ? " with " + compiler : "", prunes ? " and nvprune" : "",
                packages, spec.image, offers.empty() ? "no nvcc" : offers));
}

/// Finds the toolkit in the container and runs the job's phases with it.
ExecutionFacts execute_in_image(const ExecutionRequest& request, JobDirectory& job_directory,
                                const std::stop_token& stop) {
  const Assignment& assignment = request.assignment;
  if (!find_program("bash")) {
    throw PhaseError(FailureKind::image_unsuitable,
                     formatted("the image {} has no bash", assignment.spec.image));
  }
  const fs::path driver_library = assignment.gpus.empty() ? "" : require_assigned_gpus(assignment.gpus, stop);
  std::vector<HostCompiler> compilers = find_compilers(search_path());
  std::vector<Toolkit> toolkits = find_toolkits({}, compilers);
  std::erase_if(compilers, [](const HostCompiler& host) { return host.platform != this_platform; });
  ToolkitRegistry registry(std::move(toolkits), std::nullopt, std::move(compilers));
  const auto tools = registry.choose(assignment, stop);
  if (const auto& runtime = assignment.spec.cell.cuda; !tools && !(runtime && has_runtime(*runtime))) {
    reject_image(assignment.spec, registry);
  }
  const std::optional<fs::path> sanitizer = registry.installed_sanitizer();
  if (assignment.spec.cell.sanitizer && !sanitizer) {
    throw PhaseError(FailureKind::image_unsuitable,
                     formatted("the image {} has no compute-sanitizer", assignment.spec.image));
  }
  const auto print = [](std::string_view bytes) {
    std::ignore = std::fwrite(bytes.data(), 1, bytes.size(), stdout);
    std::ignore = std::fflush(stdout);
  };
  const ExecutionSite site{.job_directory = job_directory,
                           .tools = tools.value_or(Tools()),
                           .libraries = registry.libraries(),
                           .inherited = own_environment(),
                           .on_output = print,
                           .mounted_driver = assignment.gpus.empty() ? "" : driver_mount,
                           .driver_library = driver_library,
                           .sanitizer = sanitizer.value_or(""),
                           // A container without limits may be in a cgroup that has other processes too.
                           .container_cgroup = request.limits.memory_bytes > 0 || request.limits.processes > 0
                                                   ? own_cgroup()
                                                   : Cgroup()};
  return execute_in_process(request, site, stop);
}

/// Reads the worker's request from the job's folder, runs the job, and writes the results to the same folder.
/// Returns false if the worker stopped the job.
bool run_as_guest() {
  own_program() = program_in_container();
  const Sandbox no_sandbox;
  JobDirectory job_directory(no_sandbox);
  const fs::path& folder = job_directory.job_path();
  const auto request =
      decode_json<ExecutionRequest>(read_file(folder / guest::request_file, guest::max_message_bytes));
  fs::remove(folder / guest::request_file);
  const std::stop_source stop;
  std::thread([stop, keep_alive = File::open(folder / guest::keep_alive_file)] {
    // This blocks until the worker releases its lock or dies, which is the signal to stop. If the file system
    // does not support locks, only the container engine can stop this process.
    if (TEMP_FAILURE_RETRY(::flock(keep_alive.descriptor(), LOCK_SH)) == 0) {
      stop.request_stop();
    }
  }).detach();
  ExecutionFacts facts;
  try {
    facts = execute_in_image(request, job_directory, stop.get_token());
  } catch (const PhaseError& error) {
    facts.failure = error.failure();
  }
  remove_tree(folder / guest::facts_file);
  write_file(folder / guest::facts_file, encode_json(facts));
  return !stop.stop_requested();
}

}  // namespace

void become_guest_if_asked(std::span<char*> arguments) {
  if (arguments.size() != 2 || std::string_view(arguments[1]) != guest::argument) {
    return;
  }
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  try {
    ::_exit(run_as_guest() ? 0 : 1);
  } catch (const std::exception& error) {
    log::error("{}", error.what());
  }
  ::_exit(1);
}

}  // namespace gpumatrix::worker

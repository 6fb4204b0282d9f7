#include "worker/steps/execution.hpp"
#include "worker/steps/executor.hpp"
#include "worker/steps/job_environment.hpp"
#include "worker/steps/phase_error.hpp"

namespace gpumatrix::worker {
namespace {

/// Runs a job in the worker's sandbox, with a toolkit that is installed on this machine.
class HostExecutor : public Executor {
public:
  HostExecutor(const WorkerContext& worker, const Assignment& assignment, JobDirectory& job_directory,
               Tools tools, fs::path sanitizer)
      : worker_(worker),
        assignment_(assignment),
        job_directory_(job_directory),
        tools_(tools),
        sanitizer_(std::move(sanitizer)) {}

  [[nodiscard]] Toolchain toolchain() const override {
    return {
        .facts = tools_.toolkit != nullptr ? tools_.toolkit->facts : entry_toolkit_facts(assignment_.spec),
        .has_runtime = tools_.toolkit != nullptr,
        .can_link = tools_.host == nullptr || tools_.host->links,
        .inherited = worker_.inherited,
        .isolation = join(worker_.info.isolation, " "),
        .limits = worker_.parent_cgroup.support()};
  }

  std::string fingerprint() override {
    return worker_.registry.fingerprint(tools_, assignment_.spec.platform, worker_.fingerprint_scope);
  }

  void enable_compile_cache(const std::string& fingerprint, const Strings& source_files) override {
    compile_cache_ =
        worker_.compile_caches.mount_for_build(assignment_, fingerprint, source_files, job_directory_);
  }

  ExecutionFacts execute(const ExecutionRequest& request, const OutputHandler& on_output,
                         const std::stop_token& stop) override {
    const std::vector<Gpu>& gpus = worker_.info.gpus;
    const ExecutionSite site{.job_directory = job_directory_,
                             .tools = tools_,
                             .libraries = worker_.registry.libraries(),
                             .inherited = worker_.inherited,
                             .on_output = on_output,
                             .driver_library = gpus.empty() ? "" : gpus.front().driver_library,
                             .files = &worker_.files,
                             .compile_cache = compile_cache_,
                             .sanitizer = sanitizer_,
                             .parent_cgroup = worker_.parent_cgroup.cgroup};
    return execute_in_process(request, site, stop);
  }

private:
  const WorkerContext& worker_;
  const Assignment& assignment_;
  JobDirectory& job_directory_;
  Tools tools_;
  fs::path sanitizer_;
  std::optional<CompileCache> compile_cache_;
};

}  // namespace

std::unique_ptr<Executor> make_host_executor(const WorkerContext& worker, const Assignment& assignment,
                                             JobDirectory& job_directory, const std::stop_token& stop) {
  try {
    const std::optional<Tools> tools = worker.registry.choose(assignment, stop);
    if (!tools) {
      throw std::runtime_error(
          "the installed toolkit does not support the job's host compiler, or lacks one of its packages");
    }
    if (assignment.spec.kind == JobKind::build) {
      worker.registry.require_unchanged(*tools);
    }
    const fs::path sanitizer = assignment.spec.cell.sanitizer
                                   ? worker.registry.provide_sanitizer(assignment.gpus.at(0).driver, stop)
                                   : fs::path();
    return std::make_unique<HostExecutor>(worker, assignment, job_directory, *tools, sanitizer);
  } catch (const std::runtime_error& error) {
    throw PhaseError(FailureKind::toolkit_unavailable, error.what());
  }
}

}  // namespace gpumatrix::worker

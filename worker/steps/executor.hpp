#pragma once

#include "core/protocol/execution_messages.hpp"
#include "worker/steps/worker_context.hpp"

namespace gpumatrix::worker {

/// Describes the tools and the environment that an executor provides to a job.
struct Toolchain {
  /// The id of the container image; empty on the host.
  std::string image;
  ToolkitFacts facts;
  /// False for a test on a host that has no matching toolkit, and therefore lacks CUDA's shared libraries.
  bool has_runtime = true;
  /// False for a cross build whose toolkit lacks the target platform's libraries, and so cannot link.
  bool can_link = true;
  /// The environment variables that the job inherits from the worker.
  Environment inherited;
  /// How the job is isolated. This determines which files it can see, and the paths embedded in its output.
  std::string isolation;
  LimitSupport limits;
};

/// Runs the phases that need a job's toolkit (pruning, the script and the audit), on the host or in a
/// container. It never talks to the server.
class Executor {
public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  [[nodiscard]] virtual Toolchain toolchain() const = 0;
  /// Returns a string that changes whenever the tools that a build would use change.
  virtual std::string fingerprint() = 0;
  /// Lets a build use ccache, if this executor supports it. Must be called before execute().
  virtual void enable_compile_cache(const std::string& /*fingerprint*/, const Strings& /*source_files*/) {}
  /// Runs the phases. The job's source, and the artifacts that a test needs, must already be in the job's
  /// folder. Ignore the result if a stop was requested.
  virtual ExecutionFacts execute(const ExecutionRequest& request, const OutputHandler& on_output,
                                 const std::stop_token& stop) = 0;
};

/// Returns an executor that uses one of the machine's toolkits, which is installed first if necessary. Throws
/// PhaseError if no suitable toolkit is available.
std::unique_ptr<Executor> make_host_executor(const WorkerContext& worker, const Assignment& assignment,
                                             JobDirectory& job_directory, const std::stop_token& stop);

/// Returns an executor that uses the job's container image, which is pulled first if necessary. Throws
/// PhaseError if the image is unavailable.
std::unique_ptr<Executor> make_container_executor(const WorkerContext& worker, const Assignment& assignment,
                                                  const JobDirectory& job_directory,
                                                  const std::stop_token& stop);

}  // namespace gpumatrix::worker

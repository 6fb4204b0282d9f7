#pragma once

#include "core/protocol/worker_messages.hpp"

// The request that a worker gives to an executor, which runs a job's pruning, script and audit, and the
// results that it gets back. For a job in a container, they are passed in and out as JSON files. Both sides
// are the same program, so the field names are not part of the public API.

namespace gpumatrix {

/// The most that a job may use. Zero means no limit.
struct JobLimits {
  std::int64_t memory_bytes = 0;
  int cpus = 0;
  /// Threads count as processes.
  int processes = 0;
};

/// What a job's script used, and which of its limits it ran into.
struct ResourceUse {
  std::int64_t peak_memory_bytes = 0;
  Duration cpu_time{0};
  /// True if the kernel killed one of the processes for lack of memory, under the job's limit or another one.
  bool oom_killed = false;
  bool reached_memory_limit = false;
  bool reached_process_limit = false;
};

/// Everything that an executor needs to run one job.
struct ExecutionRequest {
  Assignment assignment;
  /// The secrets that the job has asked for.
  Environment secrets;
  /// The variables from the worker's environment that `--pass-env` passes on to jobs.
  Environment passed;
  /// All GPUs of the machine. `archs: native` builds for these.
  std::vector<Gpu> gpus;
  /// The cached build that this job reuses, if any. Its artifacts are already in place, and only need to be
  /// audited.
  std::optional<EarlierBuild> reuse;
  /// If true, an interactive shell on this process's standard streams replaces the script, and the phases
  /// after the script are skipped.
  bool opens_shell = false;
  /// True to set CUDA_FORCE_PTX_JIT, for a `force_jit` test whose inputs could not be stripped of their
  /// cubins.
  bool sets_jit_variable = false;
  /// The limits that the executor enforces.
  JobLimits limits;
};

/// How a job's script ended. Both `code` and `signal` are empty if the script could not be killed.
struct ScriptExit {
  std::optional<int> code;
  std::optional<int> signal;
  bool timed_out = false;
  /// True if some of the script's processes survived SIGKILL, which happens when they are blocked in the GPU
  /// driver.
  bool stuck = false;
  Duration elapsed{0};
  ResourceUse use;

  [[nodiscard]] bool succeeded() const { return code == 0 && !timed_out; }
};

/// The known reasons why a phase of a job, other than its script, can fail.
enum class FailureKind : std::uint8_t {
  source_unavailable,
  /// The source lacks what the matrix's `git` key asks for.
  source_unsuitable,
  /// The artifacts of the builds that the job needs cannot be put into its source folder.
  inputs,
  toolkit_unavailable,
  /// The container image could not be pulled or started, or the job's GPUs do not work in it.
  image_unavailable,
  /// The container image lacks something that the entry needs.
  image_unsuitable,
  artifacts,
  prune,
  /// The pruning or the audit after the script ran past the time limit of the job.
  timeout,
  /// The test's file of suppressions is missing.
  sanitizer,
  /// The job's container was killed, while it had a memory limit.
  memory,
};
BOOST_DESCRIBE_ENUM(FailureKind, source_unavailable, source_unsuitable, inputs, toolkit_unavailable,
                    image_unavailable, image_unsuitable, artifacts, prune, timeout, sanitizer, memory)

/// Why a phase of a job, such as pruning or collecting its artifacts, could not finish.
struct PhaseFailure {
  FailureKind kind = FailureKind::artifacts;
  std::string detail;
};

/// The operation in which the driver returned an error: initializing, loading device code or launching a
/// kernel.
enum class DriverStage : std::uint8_t { start, load, launch };
BOOST_DESCRIBE_ENUM(DriverStage, start, load, launch)

/// An error that the CUDA driver returned to a test at least once.
struct DriverError {
  DriverStage stage = DriverStage::start;
  int code = 0;
  /// The demangled name of the first kernel that caused the error, or empty if it is unknown.
  std::string kernel;
};

/// What the tracer, which records a test's kernel launches, saw in all processes of the test.
struct LaunchTrace {
  std::int64_t launches = 0;
  std::vector<LaunchedKernel> kernels;
  /// False if `kernels` may be missing some kernels that were launched.
  bool has_all_names = true;
  /// False if the tracer saw no process of the test load the CUDA driver.
  bool loaded_driver = false;
  std::vector<DriverError> errors;
};

/// The results of the phases that an executor ran. The worker derives the job's status from them afterwards.
struct ExecutionFacts {
  std::optional<PhaseFailure> failure;
  /// How the script ended, or empty if it never ran.
  std::optional<ScriptExit> exit;
  Strings warnings;

  // The next six members are documented in AttemptFacts.
  std::string nvcc;
  std::string host_compiler;
  std::vector<PrunedFile> pruned;
  Strings links;
  bool only_repackaged = false;
  std::vector<FatbinRange> toolkit_fatbins;

  /// The paths of a build's artifacts, relative to its source folder.
  Strings artifacts;
  std::optional<AuditReport> audit;
  /// True if the executor has written the build's kernel inventory into the job's folder.
  bool has_inventory = false;
  /// The kernel launches of a test, or empty if the job was not traced.
  std::optional<LaunchTrace> trace;
};

}  // namespace gpumatrix

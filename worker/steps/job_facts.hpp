#pragma once

#include "core/protocol/execution_messages.hpp"

namespace gpumatrix::worker {

/// The contents of the JUnit reports that a test wrote.
struct ReportFacts {
  /// The reason why the reports could not be read. Empty on success.
  std::string error;
  TestCounts counts;
  /// The test cases, with failures first. This list is truncated for a very long report, but `counts` is
  /// complete.
  std::vector<TestCase> cases;
  Strings warnings;
  /// Set for a test with a runner, as is `mismatch` if a case was not reported exactly once.
  std::optional<ShardFacts> shard;
  std::string mismatch;
};

/// What compute-sanitizer found in a test.
struct SanitizerFacts {
  /// The reason why its reports could not be read. Empty on success.
  std::string error;
  /// False if it wrote no report, as when the test never used CUDA.
  bool has_report = false;
  std::vector<TestCase> findings;
};

/// Everything that the phases of one attempt found. decide_status() turns it into the attempt's status.
struct JobFacts {
  /// The results of pruning, the script and the audit. `execution.failure` also records the failure of any
  /// other phase, such as fetching the source.
  ExecutionFacts execution;
  /// The start and the end of the script's output.
  std::string output;
  /// The free space on the work folder's disk after the script ended.
  std::optional<std::int64_t> free_bytes;
  std::string worker_name;
  /// The limits that were enforced.
  JobLimits limits;
  /// The id of the container image that the job ran in.
  std::string image;
  /// A build's artifacts or a test's outputs, which are stored on the server.
  std::vector<Artifact> artifacts;

  // The following members are set only for a build.
  std::optional<Digest> build_key;
  std::optional<JobId> reused_from;
  /// The hash of the kernel inventory, which is stored on the server.
  std::optional<Digest> inventory;
  /// False for a cross compiler whose toolkit lacks the libraries of the entry's platform.
  bool can_link = true;

  // The following members are set only for a test.
  /// The archs that the test's build was asked to produce. Empty if the project chooses them.
  Targets targets;
  /// The audit's prediction of whether the build's artifacts can run on the test's GPU and driver.
  std::optional<TargetReport> prediction;
  /// For a `force_jit` test, the reason why it needs CUDA_FORCE_PTX_JIT, if it does.
  std::optional<std::string> jit_variable_reason;
  /// Unset if the test has neither a JUnit report nor a runner.
  std::optional<ReportFacts> report;
  std::optional<SanitizerFacts> sanitizer;
  /// True if other jobs used the test's GPUs while it ran.
  bool shared_gpus = false;
  /// True if the test failed, and its GPUs then failed a probe that those jobs may have disturbed.
  bool failed_shared_probe = false;
  /// The test's GPUs that are in quarantine.
  std::vector<Quarantine> quarantined;
};

}  // namespace gpumatrix::worker

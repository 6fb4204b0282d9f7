#include "core/binary/audit/gate.hpp"
#include "core/protocol/requirements.hpp"
#include "core/text/format.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/forced_jit.hpp"
#include "worker/steps/job_environment.hpp"
#include "worker/steps/job_phases.hpp"
#include "worker/steps/phase_error.hpp"
#include "worker/steps/status.hpp"
#include "worker/steps/test_outputs.hpp"
#include "worker/steps/test_report.hpp"
#include "worker/steps/time_limit.hpp"
#include "worker/suite/runner_folder.hpp"

namespace gpumatrix::worker {
namespace {

/// If downloading a test's inputs takes longer than this, the server may assign the test's idle GPUs to a
/// second test. The first test may then have to wait for the second, which is not worth it for a short
/// download.
constexpr Duration lend_after = std::chrono::seconds(1);

/// Returns a thread that waits for `lend_after`, and then tells the server that the test is still
/// downloading, so that another test may use its GPUs. Destroying the thread reports the end of the download.
std::jthread lend_gpus_while_fetching(const JobContext& job) {
  return std::jthread([&job](const std::stop_token& fetched) {
    net::pause_for(lend_after, fetched);
    if (fetched.stop_requested()) {
      return;
    }
    job.worker.set_fetching(job.assignment.attempt, true);
    while (!fetched.stop_requested()) {
      net::pause_for(std::chrono::hours(1), fetched);
    }
    job.worker.set_fetching(job.assignment.attempt, false);
  });
}

/// Fetches the test's tools, its source and its build's artifacts. Returns the executor that will run the
/// test.
std::unique_ptr<Executor> fetch_inputs(const JobContext& job) {
  const std::jthread lender = job.assignment.gpus.empty() ? std::jthread() : lend_gpus_while_fetching(job);
  std::unique_ptr<Executor> executor = prepare_executor(job);
  prepare_source(job);
  prepare_inputs(job);
  return executor;
}

/// Predicts whether the build's artifacts can run on the test's GPU. Returns nullopt if there are no
/// artifacts or no GPU, or if the entry is not audited.
std::optional<TargetReport> predict_for_cell(const JobContext& job) {
  const Assignment& assignment = job.assignment;
  if (assignment.inputs.empty() || assignment.gpus.empty() || !assignment.spec.build.audit) {
    return std::nullopt;
  }
  Strings paths;
  std::ranges::transform(assignment.inputs, std::back_inserter(paths), &Artifact::path);
  const Gpu& gpu = assignment.gpus.at(0);
  const TimeLimit limit(assignment.spec.script.timeout, job.stop);
  return predict_outcome(
      job.job_directory.source(), paths,
      {.capability = gpu.capability, .driver = gpu.driver, .force_jit = assignment.spec.cell.force_jit},
      limit.token());
}

/// Calls remove_own_cubins() within the test's time limit.
ForcedJit prepare_forced_jit(const JobContext& job) {
  const TimeLimit limit(job.assignment.spec.script.timeout, job.stop);
  try {
    return remove_own_cubins(job.assignment, job.job_directory.source(), limit.token());
  } catch (const ReadStopped&) {
    return {.variable_reason = "the artifacts took too long to rewrite"};
  }
}

/// Returns a warning if an artifact needs CUDA's shared libraries and the entry's toolkit is not installed.
/// The artifact will then load whichever version the machine happens to have.
std::optional<std::string> check_runtime(const JobContext& job, const Toolchain& toolchain) {
  if (toolchain.has_runtime || !job.assignment.spec.has_toolkit()) {
    return std::nullopt;
  }
  const auto artifact = first_needing_toolkit_libraries(job.assignment.inputs, job.job_directory.source());
  if (!artifact) {
    return std::nullopt;
  }
  return formatted(
      "'{}' loads CUDA's shared libraries, but this machine does not have CUDA {}; to require that runtime, "
      "set the test's 'cuda' key to that version",
      *artifact, job.assignment.spec.cuda.text());
}

/// Probes the test's GPUs if the test did not pass, or left processes that cannot be killed, and adds the
/// result to `facts`.
void check_gpus_after_test(const JobContext& job, const GpuLocks::Guard& guard, JobFacts& facts) {
  const std::vector<Gpu>& gpus = job.assignment.gpus;
  facts.shared_gpus = guard.has_had_company();
  const bool is_stuck = facts.execution.exit && facts.execution.exit->stuck;
  const Status status = decide_status(job.assignment, facts);
  if (!gpus.empty() && (is_stuck || status.state != JobState::passed) &&
      status.reason != reason::shared_gpu) {
    if (job.assignment.share > 1) {
      facts.failed_shared_probe = !job.worker.health.pass_probe_while_shared(gpus, job.stop);
    } else {
      job.worker.health.probe(gpus, job.stop);
    }
  }
  facts.quarantined = job.worker.health.quarantined_among(gpus);
}

/// Sets up what the test's report, runner and sanitizer need.
void prepare_reports(const JobContext& job) {
  const CellSpec& test = job.assignment.spec.cell;
  const JobDirectory& directory = job.job_directory;
  if (!test.junit.empty()) {
    remove_reports(test.junit, directory.source());
  }
  if (test.runner) {
    prepare_runner(*test.runner, job.assignment, directory.host_path(), directory.job_path());
  }
  // The sanitizer itself only prints a warning about a missing file.
  if (!test.suppressions.empty() && !fs::is_regular_file(directory.source() / test.suppressions)) {
    throw PhaseError(FailureKind::sanitizer,
                     formatted("the file of suppressions '{}' does not exist", test.suppressions));
  }
}

void read_all_reports(const JobContext& job, JobFacts& facts) {
  const CellSpec& test = job.assignment.spec.cell;
  const JobDirectory& directory = job.job_directory;
  if (test.runner) {
    facts.report = read_runner_reports(*test.runner, job.assignment, directory.host_path(), job.masker);
  } else if (!test.junit.empty()) {
    reclaim_source(directory);
    facts.report = read_reports(test.junit, directory.source(), job.masker);
  }
  if (test.sanitizer) {
    facts.sanitizer = read_sanitizer_reports(*test.sanitizer, directory.host_path(), job.masker);
  }
}

}  // namespace

void run_test(const JobContext& job, JobFacts& facts) {
  const JobSpec& spec = job.assignment.spec;
  const fs::path source = job.job_directory.source();
  const std::unique_ptr<Executor> executor = fetch_inputs(job);
  const std::optional<TargetReport> prediction = predict_for_cell(job);
  const std::optional<std::string> runtime_warning = check_runtime(job, executor->toolchain());
  const ForcedJit forced_jit = spec.cell.force_jit ? prepare_forced_jit(job) : ForcedJit();
  facts.jit_variable_reason = forced_jit.variable_reason;
  prepare_reports(job);

  const TestOutputs outputs(spec.cell.outputs, source);
  const GpuLocks::Guard gpu_guard(
      job.worker.gpu_locks, job.assignment.gpus, job.stop,
      {.limit = job.assignment.share,
       .group = share_group_of(spec, job.assignment.project, job.assignment.run)});
  throw_if_stopped(job);
  // A GPU may have been quarantined after the server assigned it.
  facts.quarantined = job.worker.health.quarantined_among(job.assignment.gpus);
  if (!facts.quarantined.empty()) {
    return;
  }

  execute(job, *executor, std::nullopt, facts);
  facts.prediction = prediction;
  facts.targets = job_targets(spec, entry_toolkit_facts(spec), job.worker.info.gpus);
  if (runtime_warning) {
    facts.execution.warnings.push_back(*runtime_warning);
  }
  std::ranges::copy(forced_jit.warnings, std::back_inserter(facts.execution.warnings));
  if (facts.jit_variable_reason) {
    facts.execution.warnings.push_back(
        "JIT was forced with CUDA_FORCE_PTX_JIT=1, which also applies to NVIDIA's libraries and can make "
        "them "
        "fail, because " +
        *facts.jit_variable_reason);
  }
  read_all_reports(job, facts);
  check_gpus_after_test(job, gpu_guard, facts);
  facts.artifacts = outputs.upload(job.job_directory, job.link, facts.execution.warnings);
}

}  // namespace gpumatrix::worker

#include "worker/steps/status.hpp"

#include <csignal>

#include "core/process/process.hpp"
#include "core/protocol/test_messages.hpp"
#include "core/text/format.hpp"
#include "worker/steps/explanation.hpp"

namespace gpumatrix::worker {
namespace {

/// When a signal kills a command, the shell exits with this value plus the signal number.
constexpr int shell_signal_base = 128;
constexpr std::size_t max_shown_problems = 8;
/// With less free space than this, the disk counts as full.
constexpr std::int64_t no_space_bytes = 100'000;
/// With less free space than this, the disk counts as full if the job also printed an out-of-space error.
constexpr std::int64_t low_space_bytes = 1'000'000'000;

Status failed(const char* reason, std::string detail) {
  return {.state = JobState::failed, .reason = reason, .detail = std::move(detail)};
}

Status errored(const char* reason, std::string detail) {
  return {.state = JobState::errored, .reason = reason, .detail = std::move(detail)};
}

Status status_of_failure(const PhaseFailure& failure) {
  switch (failure.kind) {
    case FailureKind::source_unavailable:
      return errored(reason::source, failure.detail);
    case FailureKind::source_unsuitable:
      return failed(reason::source, failure.detail);
    case FailureKind::inputs:
      return failed(reason::inputs, failure.detail);
    case FailureKind::toolkit_unavailable:
      return errored(reason::toolkit, failure.detail);
    case FailureKind::image_unavailable:
      return errored(reason::image, failure.detail);
    case FailureKind::image_unsuitable:
      return failed(reason::image, failure.detail);
    case FailureKind::artifacts:
      return failed(reason::artifacts, failure.detail);
    case FailureKind::prune:
      return failed(reason::prune, failure.detail);
    case FailureKind::timeout:
      return failed(reason::timeout, failure.detail);
    case FailureKind::sanitizer:
      return failed(reason::sanitizer, failure.detail);
    case FailureKind::memory:
      return failed(reason::memory, failure.detail);
  }
  return errored(reason::worker_error, failure.detail);
}

Status status_of_exit(const ScriptExit& exit, const Script& script) {
  if (exit.succeeded()) {
    return {.state = JobState::passed};
  }
  if (exit.timed_out) {
    return failed(reason::timeout, "ran past its time limit of " + format_duration(script.timeout));
  }
  if (exit.signal) {
    return failed(reason::signal, "killed by " + describe_signal(*exit.signal));
  }
  const int code = exit.code.value_or(0);
  if (code > shell_signal_base && code <= shell_signal_base + SIGSYS) {
    return failed(reason::signal,
                  formatted("exit code {}: killed by {}", code, describe_signal(code - shell_signal_base)));
  }
  return failed(reason::exit_code, formatted("exit code {}", code));
}

/// Returns the status of a job of which the kernel killed a process for lack of memory.
Status status_of_oom_kill(const JobSpec& spec, const JobFacts& facts, const ResourceUse& use) {
  const bool has_asked = spec.resources.memory_bytes > 0;
  if (use.reached_memory_limit && facts.limits.memory_bytes > 0) {
    return failed(reason::memory,
                  formatted("exceeded {} of {}, so the kernel killed one of its processes; {}",
                            has_asked ? "its memory limit" : "the worker's default memory limit",
                            format_size(facts.limits.memory_bytes),
                            has_asked ? "raise 'memory'" : "ask for more with 'memory'"));
  }
  const std::string cause = formatted(
      "{} ran out of memory, so the kernel killed one of the job's processes; the job had used up to {}",
      facts.worker_name, format_size(use.peak_memory_bytes));
  // A job that stays within the memory that it asked for is not at fault.
  return has_asked ? errored(reason::worker_error, cause) : failed(reason::memory, cause);
}

Status status_of_audit(const AuditReport& audit) {
  const std::span problems(audit.problems);
  if (problems.empty()) {
    return {.state = JobState::passed};
  }
  const std::size_t shown = std::min(problems.size(), max_shown_problems);
  std::string detail = join(problems.first(shown), "\n");
  if (problems.size() > shown) {
    detail += formatted("\nand {} more", problems.size() - shown);
  }
  return failed(reason::audit, detail);
}

/// Returns a summary such as "1 of 2 cases failed, first Blur.Edge". The report must have a failed case.
std::string describe_failed_cases(const ReportFacts& report) {
  const TestCase& first = report.cases.at(0);
  const int ran = report.counts.failed + report.counts.passed;
  return formatted("{} of {} failed, first {}", report.counts.failed,
                   count_of(static_cast<std::size_t>(ran), "case"), case_title(first.suite, first.name));
}

/// Returns the status of a test whose script succeeded. The test passes only if its report has at least one
/// passed case and no failed case. A shard with a runner may have no passed case, if the others have one.
Status status_of_report(const CellSpec& test, const ReportFacts& report) {
  if (!report.error.empty()) {
    return failed(reason::no_tests, report.error);
  }
  if (report.counts.failed > 0) {
    return failed(reason::tests, "exit code 0, but in its report " + describe_failed_cases(report));
  }
  if (!report.mismatch.empty()) {
    return failed(reason::cases, "exit code 0, but " + report.mismatch);
  }
  if (report.counts.passed > 0 || (test.runner && test.is_shard())) {
    return {.state = JobState::passed};
  }
  if (report.counts.skipped == 0) {
    return failed(reason::no_tests, "the test report has no test cases");
  }
  return failed(reason::no_tests,
                formatted("the test report has no cases that ran, and {} skipped", report.counts.skipped));
}

/// Appends `cause` to the status's `detail` text, unless the status is `passed`.
Status with_cause(Status status, const std::string& cause) {
  if (status.state != JobState::passed && !cause.empty()) {
    status.detail += ". " + cause;
  }
  return status;
}

/// Returns the failure of a test in which the sanitizer found something, or checked nothing. `by_exit` is the
/// status that the exit code implies.
std::optional<Status> status_of_sanitizer(const Status& by_exit, const CellSpec& test,
                                          const JobFacts& facts) {
  if (!facts.sanitizer) {
    return std::nullopt;
  }
  const auto& [error, has_report, findings] = *facts.sanitizer;
  if (!findings.empty()) {
    const TestCase& first = findings.front();
    return failed(reason::sanitizer,
                  formatted("{} found {}, first in {}: {}", first.suite, count_of(findings.size(), "problem"),
                            first.name, first.message.substr(0, first.message.find('\n'))));
  }
  const bool never_used_cuda = facts.output.contains("terminated before first instrumented API call");
  if (by_exit.state != JobState::passed && !never_used_cuda) {
    return std::nullopt;
  }
  if (!error.empty()) {
    return failed(reason::sanitizer, error);
  }
  // The cases of one shard may need no GPU.
  const bool is_idle_shard = test.is_shard() && facts.execution.trace.value_or(LaunchTrace()).launches == 0;
  if (!has_report && !is_idle_shard) {
    return failed(reason::sanitizer,
                  "the sanitizer checked nothing, because it saw no process of the test use CUDA");
  }
  return std::nullopt;
}

/// Returns a test's status. It starts from `by_exit`, the status that the exit code implies, and then takes
/// the test's output, JUnit report and trace into account.
Status status_of_test(Status by_exit, const Assignment& assignment, const JobFacts& facts) {
  if (auto failure = status_of_sanitizer(by_exit, assignment.spec.cell, facts)) {
    return *std::move(failure);
  }
  if (by_exit.state != JobState::passed) {
    by_exit = with_cause(std::move(by_exit), explain_failure(assignment, facts).text);
    if (facts.report && facts.report->counts.failed > 0) {
      by_exit.detail += ". " + describe_failed_cases(*facts.report);
    } else if (facts.report && facts.output.contains("gpumatrix_pytest") && !facts.report->error.empty()) {
      by_exit.detail += ". pytest could not load its plugin: " + facts.report->error;
    }
    return by_exit;
  }
  // ctest exits 0 if it finds no tests, so look for its message. Jobs set CTEST_NO_TESTS_ACTION to make that
  // an error, but CMake before 3.26 ignores the variable.
  if (facts.output.contains("No tests were found!!!")) {
    return failed(reason::no_tests, "ctest found no tests; run the test programs directly");
  }
  if (!facts.report) {
    return by_exit;
  }
  const TraceExplanation traced = explain_trace(assignment, facts);
  return with_cause(status_of_report(assignment.spec.cell, *facts.report),
                    traced.is_significant ? traced.text : "");
}

/// Returns the status that the job's phases imply. decide_status() may override it if the machine was at
/// fault, for example because its disk was full.
Status status_of_job(const Assignment& assignment, const JobFacts& facts) {
  const ExecutionFacts& execution = facts.execution;
  // This comes first, because a script can lose a process and still exit with 0, or then hang.
  if (execution.exit && execution.exit->use.oom_killed) {
    return status_of_oom_kill(assignment.spec, facts, execution.exit->use);
  }
  if (execution.failure) {
    return status_of_failure(*execution.failure);
  }
  if (!execution.exit) {
    return errored(reason::worker_error, "the job's script did not run");
  }
  Status by_exit = status_of_exit(*execution.exit, assignment.spec.script);
  if (execution.exit->use.reached_process_limit) {
    by_exit = with_cause(std::move(by_exit), describe_process_limit(facts.limits));
  }
  if (assignment.spec.kind == JobKind::cell) {
    return status_of_test(std::move(by_exit), assignment, facts);
  }
  if (by_exit.state == JobState::passed && execution.audit) {
    return status_of_audit(*execution.audit);
  }
  return with_cause(std::move(by_exit), explain_build_failure(facts.output));
}

/// True if the job probably failed because the disk was full. The threshold is higher if the job printed an
/// out-of-space error, because a failing compiler deletes its unfinished output and so frees some space.
bool shows_full_disk(const JobFacts& facts) {
  const bool printed_no_space = facts.output.contains("No space left on device");
  return facts.free_bytes && *facts.free_bytes < (printed_no_space ? low_space_bytes : no_space_bytes);
}

Status shared_gpu_status(std::string_view event, const Status& failure) {
  return {.state = JobState::not_run,
          .reason = reason::shared_gpu,
          .detail =
              formatted("the test {} while it was sharing the GPU, so it runs again alone. It had failed: {}",
                        event, failure.detail)};
}

/// True if a test shows that it got too little GPU memory, or no access to the GPU.
bool shows_lack_of_gpu(const JobFacts& facts) {
  constexpr int error_out_of_memory = 2;
  constexpr int error_device_unavailable = 46;
  const auto has_message = [](const std::string& text) {
    const std::string lowered = lower(text);
    return std::ranges::any_of(
        Strings{"out of memory", "out_of_memory", "outofmemory", "cudaerrormemoryallocation",
                "_status_alloc_failed", "resource_exhausted", "busy or unavailable"},
        [&](const std::string& message) { return lowered.contains(message); });
  };
  const auto is_lack = [](const DriverError& error) {
    return error.code == error_out_of_memory || error.code == error_device_unavailable;
  };
  return has_message(facts.output) ||
         (facts.report && std::ranges::any_of(facts.report->cases,
                                              [&](const TestCase& test) {
                                                return test.outcome == TestOutcome::failed &&
                                                       has_message(test.message);
                                              })) ||
         (facts.execution.trace && std::ranges::any_of(facts.execution.trace->errors, is_lack));
}

/// True if a cross build's output shows that the linker found no CUDA libraries for the target platform.
bool shows_missing_cross_libraries(std::string_view output) {
  return std::ranges::any_of(split(output, "\n"), [](const std::string& line) {
    const bool names_toolkit_library =
        line.contains("libcu") || line.contains("libnpp") || line.contains("-lcu");
    return names_toolkit_library && (line.contains("skipping incompatible") ||
                                     line.contains("wrong format") || line.contains("cannot find -l"));
  });
}

}  // namespace

std::string describe_process_limit(const JobLimits& limits) {
  return formatted(
      "The job could not start a process or a thread, because it had reached a limit on their number{}",
      limits.processes > 0 ? formatted(" (the worker allows {})", limits.processes) : "");
}

Status decide_status(const Assignment& assignment, const JobFacts& facts) {
  Status job_status = status_of_job(assignment, facts);
  if (job_status.state == JobState::passed || job_status.reason == reason::memory) {
    return job_status;
  }
  // If a GPU fails its probe after the test, the GPU may have caused the failure. Report the attempt as
  // errored, so that it is retried on another GPU.
  if (!facts.quarantined.empty()) {
    const Quarantine& gpu = facts.quarantined.front();
    const std::string quarantine = formatted("{} is in quarantine: {}", gpu.uuid, gpu.reason);
    if (job_status.state == JobState::failed) {
      return errored(reason::gpu_sick,
                     formatted("{}. The test had failed: {}", quarantine, job_status.detail));
    }
    return errored(reason::gpu_sick, quarantine);
  }
  // A sanitizer's findings stand, whatever else was on the GPU.
  if (job_status.state == JobState::failed && (!facts.sanitizer || facts.sanitizer->findings.empty())) {
    if (facts.shared_gpus && shows_lack_of_gpu(facts)) {
      return shared_gpu_status("ran out of GPU memory", job_status);
    }
    if (facts.failed_shared_probe) {
      return shared_gpu_status("failed on a GPU that then did not answer a probe", job_status);
    }
  }
  // A full disk or missing libraries can explain why a script failed. They cannot explain why artifacts were
  // rejected after the build's script succeeded, so that status is kept.
  const bool was_built =
      assignment.spec.kind == JobKind::build && facts.execution.exit && facts.execution.exit->code == 0;
  if (job_status.state != JobState::failed || was_built) {
    return job_status;
  }
  if (shows_full_disk(facts)) {
    return errored(reason::disk_full, "the disk of the work folder on " + facts.worker_name + " is full");
  }
  if (!facts.can_link && shows_missing_cross_libraries(facts.output)) {
    return {.state = JobState::not_run,
            .reason = reason::cannot_link,
            .detail = formatted("the build links CUDA libraries for {}, but this worker's toolkit lacks them",
                                name_of(assignment.spec.platform))};
  }
  return job_status;
}

}  // namespace gpumatrix::worker

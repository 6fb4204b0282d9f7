#include "worker/steps/outcome.hpp"

#include <csignal>

#include "core/cuda/error_codes.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::worker {
namespace {

/// A shell leaves with this plus the number of the signal that killed its command.
constexpr int shell_signal_base = 128;
constexpr std::size_t max_shown_problems = 8;
constexpr std::int64_t no_room_bytes = 100'000;
constexpr std::int64_t little_room_bytes = 1'000'000'000;

Status status_of(const Exit& exit, const Script& script) {
  const auto failed = [](const char* reason, std::string detail) {
    return Status{.state = JobState::failed, .reason = reason, .detail = std::move(detail)};
  };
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

}  // namespace

void record_exit(AttemptResult& result, const Exit& exit, const Script& script) {
  static_cast<Status&>(result) = status_of(exit, script);
  result.exit_code = exit.code;
  result.signal = exit.signal;
}

bool shows_full_disk(std::string_view output, std::int64_t free_bytes) {
  return free_bytes < (output.contains("No space left on device") ? little_room_bytes : no_room_bytes);
}

void record_sick_gpus(AttemptResult& result, std::vector<Quarantine> sick) {
  if (!sick.empty()) {
    static_cast<Status&>(result) = {
        .state = JobState::errored,
        .reason = reason::gpu_sick,
        .detail = formatted("{} is in quarantine: {}", sick.front().uuid, sick.front().reason)};
    result.disagrees = false;
    result.quarantined = std::move(sick);
  }
}

void judge_cell_output(AttemptResult& result, std::string_view output, const Assignment& assignment,
                       const Targets& targets) {
  if (result.state == JobState::passed) {
    // Before CMake 3.26, nothing in the environment can make ctest count this as an error.
    if (output.contains("No tests were found!!!")) {
      static_cast<Status&>(result) = {.state = JobState::failed,
                                      .reason = reason::no_tests,
                                      .detail = "ctest found no tests; run the test programs themselves"};
    }
    return;
  }
  const JobSpec& spec = assignment.spec;
  result.cuda_error = find_cuda_error(output);
  if (result.cuda_error && !assignment.gpus.empty()) {
    const FailedLaunch launch{.cuda = spec.cuda,
                              .targets = targets,
                              .gpu = assignment.gpus.front(),
                              .forced_jit = spec.cell.force_jit};
    result.detail += ". " + explain_cuda_error(*result.cuda_error, launch);
  } else if (result.prediction && result.prediction->outcome == Outcome::fails) {
    // Libraries report a missing arch in codes of their own, such as NPP's -1000.
    result.detail += ". The audit predicted this: " + result.prediction->reason;
  } else if (output.contains("error while loading shared libraries")) {
    result.detail +=
        ". A shared library is missing on the GPU machine: add it to the artifacts, or, if it is a "
        "toolkit's, name that toolkit in the test's 'cuda'";
  }
}

void record_audit(AttemptResult& result, AuditReport report) {
  if (const std::span problems(report.problems); !problems.empty()) {
    const std::size_t shown = std::min(problems.size(), max_shown_problems);
    const std::string rest =
        problems.size() > shown ? formatted("\nand {} more", problems.size() - shown) : "";
    static_cast<Status&>(result) = {.state = JobState::failed,
                                    .reason = reason::audit,
                                    .detail = join(problems.first(shown), "\n") + rest};
  }
  result.audited = true;
  result.audit = std::move(report);
}

bool contradicts_prediction(const AttemptResult& result) {
  if (!result.prediction) {
    return false;
  }
  return result.state == JobState::passed
             ? result.prediction->outcome == Outcome::fails
             : runs(result.prediction->outcome) && result.cuda_error && points_at_images(*result.cuda_error);
}

bool shows_missing_cross_libraries(std::string_view output) {
  return std::ranges::any_of(split(output, "\n"), [](const std::string& line) {
    const bool names_toolkit_library =
        line.contains("libcu") || line.contains("libnpp") || line.contains("-lcu");
    return names_toolkit_library && (line.contains("skipping incompatible") ||
                                     line.contains("wrong format") || line.contains("cannot find -l"));
  });
}

}  // namespace gpumatrix::worker

#include "worker/steps/explanation.hpp"

#include "core/cuda/error_codes.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::worker {
namespace {

constexpr int error_no_device = 100;
constexpr int error_no_image = 209;
constexpr std::size_t max_shown_name_bytes = 200;

FailedLaunch make_failed_launch(const Assignment& assignment, const JobFacts& facts) {
  return {.cuda = assignment.spec.cuda,
          .targets = facts.targets,
          .gpu = assignment.gpus.at(0),
          .forced_jit = assignment.spec.cell.force_jit};
}

/// True for CUDA error 209 ("no kernel image is available") while loading code, which is often harmless.
/// Libraries such as PyTorch routinely try to load code for other GPUs, and then fall back to other code.
bool is_routine_load_error(const DriverError& error) {
  return error.stage == DriverStage::load && error.code == error_no_image;
}

/// Returns the driver error that best explains the test's behavior, or null if no error is relevant.
const DriverError* most_relevant_error(const LaunchTrace& trace) {
  const DriverError* routine = nullptr;
  const DriverError* unexplained = nullptr;
  for (const DriverError& error : trace.errors) {
    if (is_routine_load_error(error)) {
      routine = &error;
    } else if (is_setup_error(error.code)) {
      return &error;
    } else if (unexplained == nullptr && trace.launches == 0) {
      // Any other error is reported only if no kernel ran. If kernels ran, the test may have handled it.
      unexplained = &error;
    }
  }
  return unexplained != nullptr ? unexplained : routine;
}

/// Describes what the driver was asked to do, such as "launch blur(float*)" or "load some device code".
std::string describe_request(const DriverError& error) {
  if (error.stage == DriverStage::start) {
    return "start";
  }
  const bool is_launch = error.stage == DriverStage::launch;
  if (error.kernel.empty()) {
    return is_launch ? "launch a kernel" : "load some device code";
  }
  return formatted("{} {}{}", is_launch ? "launch" : "load", error.kernel.substr(0, max_shown_name_bytes),
                   error.kernel.size() > max_shown_name_bytes ? "..." : "");
}

/// Explains why a test launched no kernel, when its trace has no driver error.
std::string explain_no_launches(const LaunchTrace& trace, const JobFacts& facts) {
  // Some failures leave no error in the trace, so use the audit's prediction instead. The CUDA 11 runtime
  // loads code through a private driver interface that is not traced, and every runtime detects an outdated
  // driver without a failing driver call.
  if (trace.loaded_driver && facts.prediction && facts.prediction->outcome == Outcome::fails) {
    return "The audit predicted that the test's GPU code cannot run here: " + facts.prediction->reason;
  }
  if (trace.loaded_driver) {
    return "The test loaded the CUDA driver, so it may have skipped its GPU cases or fallen back to the CPU. "
           "If it is not meant to launch kernels, set 'launches: false'";
  }
  return "None of the test's processes loaded the CUDA driver through the tracer, which is first on "
         "LD_LIBRARY_PATH. A script that replaces that variable bypasses the tracer, as does a program that "
         "finds the driver through an RPATH or a full path. If the test is not meant to launch kernels, set "
         "'launches: false'";
}

/// Returns a CUDA error that points to a bug in the program, such as an illegal memory access. Looks in the
/// output first, and then at the launch errors in the trace.
std::optional<int> find_kernel_fault(const JobFacts& facts) {
  if (const auto code = find_program_error(facts.output)) {
    return code;
  }
  if (const auto& trace = facts.execution.trace) {
    for (const DriverError& error : trace->errors) {
      if (error.stage == DriverStage::launch && is_program_error(error.code)) {
        return error.code;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

TraceExplanation explain_trace(const Assignment& assignment, const JobFacts& facts) {
  if (!facts.execution.trace) {
    return {};
  }
  const LaunchTrace& trace = *facts.execution.trace;
  const DriverError* error = most_relevant_error(trace);
  if (error == nullptr) {
    return {{.text = trace.launches == 0 ? explain_no_launches(trace, facts) : ""}};
  }
  if (error->code == error_no_device) {
    return {{.text = "The test saw no GPU (CUDA error 100); check whether it changes CUDA_VISIBLE_DEVICES"},
            true};
  }
  if (is_routine_load_error(*error) && trace.launches > 0) {
    return {{.text = formatted("The driver could not {}, which has no cubin or PTX for this GPU (CUDA error "
                               "209). That is harmless if the test does not need that code",
                               describe_request(*error))}};
  }
  return {{.cuda_error = is_setup_error(error->code) ? std::optional(error->code) : std::nullopt,
           .text = formatted("The driver could not {}, with {}", describe_request(*error),
                             explain_cuda_error(error->code, make_failed_launch(assignment, facts)))},
          true};
}

Explanation explain_failure(const Assignment& assignment, const JobFacts& facts) {
  if (assignment.gpus.empty()) {
    const auto code = find_setup_error(facts.output);
    return {.text = code ? formatted("The test got CUDA error {}, but its pool gives it no GPU", *code) : ""};
  }
  if (const auto code = find_setup_error(facts.output)) {
    return {.cuda_error = code, .text = explain_cuda_error(*code, make_failed_launch(assignment, facts))};
  }
  const TraceExplanation traced = explain_trace(assignment, facts);
  if (!traced.cuda_error) {
    if (const auto code = find_kernel_fault(facts)) {
      return {.cuda_error = code, .text = explain_cuda_error(*code, make_failed_launch(assignment, facts))};
    }
  }
  if (traced.is_significant) {
    return {.cuda_error = traced.cuda_error, .text = traced.text};
  }
  // A library may report a missing arch with a code that is not a CUDA error, such as NPP's -1000. The
  // audit's prediction still explains such a failure.
  if (facts.prediction && facts.prediction->outcome == Outcome::fails) {
    return {.text = "The audit predicted this: " + facts.prediction->reason};
  }
  if (facts.output.contains("error while loading shared libraries")) {
    return {
        .text =
            "A shared library is missing on the GPU machine: add it to the artifacts or, if it is part of a "
            "toolkit, set the test's 'cuda' key to that toolkit's version"};
  }
  return {};
}

bool contradicts_prediction(const AttemptResult& result) {
  if (!result.prediction) {
    return false;
  }
  if (result.state == JobState::passed) {
    const bool launched_nothing = result.gpu_work && result.gpu_work->launches == 0;
    return result.prediction->outcome == Outcome::fails && !launched_nothing;
  }
  return result.state == JobState::failed && can_run(result.prediction->outcome) && result.cuda_error &&
         is_predictable_by_audit(*result.cuda_error);
}

std::string explain_build_failure(std::string_view output) {
  // These are the messages of GNU ld, gold and lld for an offset that does not fit in 32 bits.
  const auto reports_overflow = [](const std::string& line) {
    const bool is_out_of_range =
        line.contains("relocation truncated to fit") || line.contains(" out of range");
    const bool is_32_bits = line.contains("R_X86_64_") || line.contains("R_AARCH64_PREL32") ||
                            line.contains("R_AARCH64_ADR_PREL_PG_HI21");
    return (is_out_of_range && is_32_bits) || line.contains("PC-relative offset overflow") ||
           line.contains("failed to convert GOTPCREL relocation") || line.contains("relocation overflow");
  };
  if (std::ranges::none_of(split(output, "\n"), reports_overflow)) {
    return {};
  }
  return "The linker reported a relocation overflow, which means that the linked file would be larger than "
         "about "
         "2 GB. If device code is the cause, build for fewer archs (see 'gpumatrix archs'), set 'compress', "
         "prune "
         "the toolkit's static libraries, or split the library";
}

}  // namespace gpumatrix::worker

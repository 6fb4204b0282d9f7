#pragma once

#include "worker/steps/job_facts.hpp"

// These functions explain why a test went wrong. They never affect whether it passed.

namespace gpumatrix::worker {

/// The likely cause of a test's problem.
struct Explanation {
  /// The CUDA error that the test ran into, if its meaning is known.
  std::optional<int> cuda_error;
  /// The cause in words for the user. Empty if no cause is known.
  std::string text;
};

/// An explanation that is based on the test's launch trace.
struct TraceExplanation : Explanation {
  /// True if the trace shows that something went wrong. False if a correct program can leave such a trace.
  bool is_significant = false;
};

/// Explains why a traced test launched no kernel, or which of its kernels the driver rejected.
TraceExplanation explain_trace(const Assignment& assignment, const JobFacts& facts);

/// Looks for the cause of a failed test in its output, its trace and the audit's prediction.
Explanation explain_failure(const Assignment& assignment, const JobFacts& facts);

/// True if a test's result contradicts the audit's prediction for its GPU, which can happen in two ways:
/// - The audit predicted that the code cannot run, but the test passed. A test that is known to have launched
///   no kernel does not count.
/// - The audit predicted that all of the code can run, but the test failed with a CUDA error that the audit
///   should have foreseen, such as a missing arch.
///
/// A `partial` prediction means that only some kernels can run, so no result contradicts it.
bool contradicts_prediction(const AttemptResult& result);

/// Explains why a build failed, if its output shows a known cause. Otherwise returns an empty string.
std::string explain_build_failure(std::string_view output);

}  // namespace gpumatrix::worker

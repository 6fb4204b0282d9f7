#pragma once

#include "worker/steps/job_facts.hpp"

namespace gpumatrix::worker {

/// Decides an attempt's status from the results of its phases, without any I/O. No other code on the worker
/// decides whether an attempt passes or fails.
Status decide_status(const Assignment& assignment, const JobFacts& facts);

/// Returns the sentence for a job that has reached a limit on its processes.
std::string describe_process_limit(const JobLimits& limits);

}  // namespace gpumatrix::worker

#pragma once

#include "worker/isolation/secrets.hpp"
#include "worker/steps/job_facts.hpp"

// Finds and reads the reports that a test, its runner and its sanitizer write.

namespace gpumatrix::worker {

/// Removes existing reports before the test runs, so that a report that came with the source or the artifacts
/// is not mistaken for one that the test wrote.
void remove_reports(const std::string& glob, const fs::path& folder);

/// Reads the reports that a test has written below `folder`, with secrets masked.
ReportFacts read_reports(const std::string& glob, const fs::path& folder, const Masker& masker);

/// Reads the cases that a test with a runner has listed and reported in the job's folder, and adds those that
/// it carried over from an earlier attempt.
ReportFacts read_runner_reports(Runner runner, const Assignment& assignment, const fs::path& job_folder,
                                const Masker& masker);

/// Reads the reports that compute-sanitizer has written in the job's folder.
SanitizerFacts read_sanitizer_reports(SanitizerTool tool, const fs::path& job_folder, const Masker& masker);

}  // namespace gpumatrix::worker

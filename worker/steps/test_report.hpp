#pragma once

#include "core/protocol/worker_messages.hpp"
#include "worker/isolation/secrets.hpp"

// A test's own JUnit report.

namespace gpumatrix::worker {

/// The cases of a report, in its order. Throws InputError if it is not JUnit XML.
std::vector<TestCase> parse_junit(std::string_view xml);

/// Before the test: a report that came with the source or the artifacts must not pass for this test's.
void remove_reports(const std::string& glob, const fs::path& folder);

/// Adds the cases of the reports to the result. It fails a test that has passed by its exit code, unless they
/// show a case that ran and none that failed.
void judge_reports(AttemptResult& result, const std::string& glob, const fs::path& folder,
                   const Masker& masker);

}  // namespace gpumatrix::worker

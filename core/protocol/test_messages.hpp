#pragma once

#include "core/protocol/worker_messages.hpp"

// Messages about test cases across jobs and runs. Each member's name is also the name of its JSON field.

namespace gpumatrix {

/// One result in a case's history. `flaky` is a pass after the case had failed with the same source.
enum class CaseResult : std::uint8_t { passed, failed, skipped, flaky };
BOOST_DESCRIBE_ENUM(CaseResult, passed, failed, skipped, flaky)

/// Identifies a test on one pool across runs.
struct TestSeries {
  std::string project;
  std::string entry;
  std::string pool;
  /// The test's name, followed by its variant, such as `+memcheck`.
  std::string test;

  static TestSeries of(const std::string& project, const JobSpec& spec) {
    return {.project = project,
            .entry = spec.entry,
            .pool = spec.cell.pool,
            .test = spec.cell.test + spec.cell.variant()};
  }
  bool operator==(const TestSeries&) const = default;
};

/// The recent history of one case in a series.
struct CaseHistory : TestSeries {
  std::string suite;
  std::string name;
  /// A moving average of the case's time.
  Duration time{0};
  /// The latest results, oldest first, and how many of them are `flaky`.
  std::vector<CaseResult> recent;
  int flakes = 0;
  /// The job that gave the latest result.
  JobId job = 0;
};

/// A case that failed in a run, and what the history and the other jobs say about that.
struct CaseFailure {
  std::string test;
  std::string suite;
  std::string name;
  std::vector<JobId> jobs;
  /// The base run, if there is one.
  std::optional<RunId> base;
  /// True if there is a base run, and the case did not fail in the same jobs there.
  bool is_new = false;
  /// True if the case has recently both failed and passed with the same source.
  bool is_flaky = false;
  /// The one GPU generation, toolkit or card on which the case failed while it passed elsewhere, such as
  /// "Hopper" or "CUDA 12.4". Empty if there is none.
  std::string confined_to;
  /// All of that in words, such as "new since run 7; only on Hopper".
  std::string summary;
};

/// Returns a case's name as people write it, such as "Blur.Edge" or "tests/test_ops.py::test_add".
inline std::string case_title(const std::string& suite, const std::string& name) {
  if (suite.empty() || suite == name) {
    return name;
  }
  return suite + (suite.ends_with(".py") ? "::" : ".") + name;
}

}  // namespace gpumatrix

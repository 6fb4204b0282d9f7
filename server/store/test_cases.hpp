#pragma once

#include "core/protocol/test_messages.hpp"
#include "server/store/database.hpp"

namespace gpumatrix::server {

/// The attempt that some results of test cases come from.
struct CaseSource {
  TestSeries series;
  RunId run = 0;
  JobId job = 0;
  AttemptId attempt = 0;
  /// Identifies everything that the run tested. A case that both fails and passes with one value is flaky.
  std::string fingerprint;
};

/// How long one case usually takes.
struct CaseTime {
  /// See TestCase::key().
  std::string key;
  Duration time{0};
};

/// Selects the cases to list. An empty field matches every case.
struct CaseFilter {
  std::string project;
  std::string pool;
  std::string entry;
  /// True to list only flaky cases, with the flakiest first. Otherwise the slowest come first.
  bool flaky = false;
  /// The only projects that the caller may see. See Token::projects.
  Strings reach;
};

/// Stores the results of test cases, and a summary of each case's history. A case that the last few runs of
/// its series have not reported counts as removed, and is neither listed nor planned for.
class TestCases {
public:
  explicit TestCases(Database& database) : database_(database) {}

  void record(const CaseSource& source, const std::vector<TestCase>& cases);

  /// Returns an attempt's cases in the order of its report.
  std::vector<TestCase> of_attempt(AttemptId attempt);
  /// Returns up to `limit` of an attempt's failed cases, with only their suites and names.
  std::vector<TestCase> failed_in(AttemptId attempt, std::int64_t limit);
  /// Returns a case's worst outcome in an attempt of the series, or nothing if the attempt did not report it.
  std::optional<TestOutcome> outcome_in(AttemptId attempt, const TestSeries& series, const TestCase& test);
  bool is_flaky(const TestSeries& series, const TestCase& test);

  /// Returns the times of up to `limit` of the slowest cases of a series.
  std::vector<CaseTime> times(const TestSeries& series, std::int64_t limit);
  std::vector<CaseHistory> list(const CaseFilter& filter, std::int64_t limit);

  /// Deletes a batch of the results of a run's jobs after `after_job`, and each case and series that has no
  /// result left. Returns true if more results may be left.
  bool erase_results(RunId run, JobId after_job);

  /// Removes and returns the oldest report that is still stored as one JSON text, as before schema
  /// version 12.
  std::optional<std::pair<AttemptId, std::vector<TestCase>>> take_old_report();

private:
  Database& database_;
};

/// Returns the series under which a run's results are stored. Those of untrusted runs are kept apart, so that
/// they affect neither the history of a case nor the planning of shards.
TestSeries storage_series(TestSeries series, bool untrusted);

}  // namespace gpumatrix::server

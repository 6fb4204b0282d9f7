#pragma once

#include "core/protocol/test_messages.hpp"

namespace gpumatrix::server {

/// Summarizes the results of one test case.
struct CaseSummary {
  static constexpr std::size_t max_recent_results = 30;

  /// A moving average of the times of the case's passes, or the time of a failure until it has passed.
  Duration time{0};
  /// The latest results, oldest first, as one letter each.
  std::string recent;
  /// Identifies the source with which the case last failed. Empty once it has passed with that source.
  std::string failed_source;

  /// Adds a result. `source` identifies everything that the run tested.
  void add(TestOutcome outcome, Duration result_time, const std::string& source);

  [[nodiscard]] std::vector<CaseResult> results() const;
  [[nodiscard]] int flakes() const;
};

}  // namespace gpumatrix::server

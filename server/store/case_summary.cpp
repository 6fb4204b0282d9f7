#include "server/store/case_summary.hpp"

#include <utility>

namespace gpumatrix::server {
namespace {

/// The letter that is stored for each CaseResult.
constexpr std::string_view letters = "pfsk";

char letter_of(CaseResult result) {
  return letters.at(std::to_underlying(result));
}

}  // namespace

void CaseSummary::add(TestOutcome outcome, Duration result_time, const std::string& source) {
  const bool has_passed = recent.contains(letter_of(CaseResult::passed)) || flakes() > 0;
  CaseResult result = CaseResult::skipped;
  if (outcome == TestOutcome::passed) {
    result = CaseResult::passed;
    time = has_passed ? (time + result_time) / 2 : result_time;
    if (failed_source == source) {
      result = CaseResult::flaky;
      failed_source.clear();
    }
  } else if (outcome == TestOutcome::failed) {
    result = CaseResult::failed;
    failed_source = source;
    time = has_passed ? time : result_time;
  } else {
    time = result_time;
  }
  recent += letter_of(result);
  recent.erase(0, recent.size() - std::min(recent.size(), max_recent_results));
}

std::vector<CaseResult> CaseSummary::results() const {
  std::vector<CaseResult> all;
  for (const char letter : recent) {
    all.push_back(static_cast<CaseResult>(std::min(letters.find(letter), letters.size() - 1)));
  }
  return all;
}

int CaseSummary::flakes() const {
  return static_cast<int>(std::ranges::count(recent, letter_of(CaseResult::flaky)));
}

}  // namespace gpumatrix::server

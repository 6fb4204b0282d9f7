#include "worker/suite/case_ledger.hpp"

#include "core/protocol/test_messages.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::worker {

bool CaseLedger::add_reported(const TestCase& test) {
  if (const auto expected = unreported_.find(test.key()); expected != unreported_.end()) {
    facts_.reported += CaseChecksum::of(test.key());
    if (--expected->second == 0) {
      unreported_.erase(expected);
    }
    return true;
  }
  // A failure fails the job anyway. It may be for something that is not a case, such as a file that does not
  // load.
  if (test.outcome == TestOutcome::failed) {
    return true;
  }
  if (!repeats_fixtures_ && unexpected_.empty()) {
    unexpected_ = case_title(test.suite, test.name);
  }
  return !repeats_fixtures_;
}

std::string CaseLedger::describe_mismatch() const {
  if (!unreported_.empty()) {
    const std::string& key = unreported_.begin()->first;
    const std::size_t tab = key.find('\t');
    return formatted("no result was reported for {}, first {}", count_of(unreported_.size(), "listed case"),
                     case_title(key.substr(0, tab), key.substr(tab + 1)));
  }
  return unexpected_.empty()
             ? ""
             : formatted("the case {} was reported more often than it was listed for this job", unexpected_);
}

}  // namespace gpumatrix::worker

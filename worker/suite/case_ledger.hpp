#pragma once

#include <map>

#include "core/protocol/worker_messages.hpp"

namespace gpumatrix::worker {

/// Checks that a job reported each case that it was given exactly once. Cases are identified by
/// TestCase::key().
class CaseLedger {
public:
  /// With `repeats_fixtures`, a framework may also run the setup and cleanup cases of other shards.
  explicit CaseLedger(bool repeats_fixtures) : repeats_fixtures_(repeats_fixtures) {}

  /// Records a case that the framework listed for the whole test.
  void add_listed(const std::string& key) { facts_.listed += CaseChecksum::of(key); }
  /// Records a case that this job has to report. Call this for all such cases before add_reported().
  void add_expected(const std::string& key) { ++unreported_[key]; }
  /// Records a result. Returns false if it belongs to another shard, and should be left out of the report.
  bool add_reported(const TestCase& test);

  /// Says which cases were not reported exactly once, or returns an empty string if all were.
  [[nodiscard]] std::string describe_mismatch() const;
  [[nodiscard]] const ShardFacts& facts() const { return facts_; }

private:
  bool repeats_fixtures_;
  ShardFacts facts_;
  /// For each expected case, how many more results it needs.
  std::map<std::string, int> unreported_;
  /// The first case that was reported without being expected.
  std::string unexpected_;
};

}  // namespace gpumatrix::worker

#include "cli/render/analysis.hpp"

#include <ranges>

#include "cli/render/kernel_report.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

constexpr std::size_t max_items = 20;
constexpr std::size_t commit_digits = 10;

std::string describe_cause(const Cause& cause) {
  return formatted("{}: {} ({}{})", cause.scope, cause.text, count_of(cause.jobs.size(), "job"),
                   cause.excused ? ", excused" : "");
}

std::string describe_failure(const CaseFailure& failure) {
  return formatted("{}: {} ({})", case_title(failure.suite, failure.name), failure.summary,
                   count_of(failure.jobs.size(), "job"));
}

std::string describe_outcome(const JobOutcome& outcome) {
  const std::string state = state_text(outcome.state);
  return outcome.cause.empty() ? state : formatted("{} ({})", state, outcome.cause);
}

std::string describe_change(const JobChange& change) {
  Strings outcomes;
  if (change.before) {
    outcomes.push_back("was " + describe_outcome(*change.before));
  }
  if (change.after) {
    outcomes.push_back("is " + describe_outcome(*change.after));
  }
  return formatted("{}: {} {}", name_of(change.kind), change.title, join(outcomes, ", and "));
}

std::string describe_diff(const EntryDiff& diff) {
  return formatted("artifacts of {}: {}", diff.entry, diff.summary);
}

/// Describes the first `max_items` items. Adds an "and N more" line if `total` is larger than that.
template <class Item>
Strings describe_first_items(const std::vector<Item>& items, std::int64_t total,
                             std::string (*describe)(const Item&)) {
  Strings lines;
  std::ranges::transform(items | std::views::take(max_items), std::back_inserter(lines), describe);
  if (total > std::ssize(lines)) {
    lines.push_back(formatted("and {} more", total - std::ssize(lines)));
  }
  return lines;
}

/// Describes the base run, for example "run 7 (main, commit 3f2a9c01de)".
std::string describe_base(const RunSummary& base) {
  Strings facts;
  if (!base.branch.empty()) {
    facts.push_back(base.branch);
  }
  if (!base.source.commit.empty()) {
    facts.push_back("commit " + base.source.commit.substr(0, commit_digits));
  }
  return facts.empty() ? formatted("run {}", base.id) : formatted("run {} ({})", base.id, join(facts, ", "));
}

}  // namespace

std::vector<ListSection> analysis_sections(const RunAnalysis& analysis) {
  const auto& [causes, changes, kernels, diffs, failures] = analysis;
  std::vector<ListSection> sections;
  if (causes.total > 0) {
    sections.push_back(
        {.title = "Causes", .items = describe_first_items(causes.causes, causes.total, describe_cause)});
  }
  if (!failures.empty()) {
    sections.push_back({.title = "Failed cases",
                        .items = describe_first_items(failures, std::ssize(failures), describe_failure)});
  }
  if (const std::string coverage = describe_kernel_coverage(kernels); !coverage.empty()) {
    sections.push_back({.title = "Kernel coverage", .items = {coverage}});
  }
  if (changes.base) {
    sections.push_back({.title = "Changes since " + describe_base(*changes.base),
                        .items = describe_first_items(changes.changes, changes.total, describe_change)});
    if (changes.total == 0) {
      sections.back().items.emplace_back("no finished job has a different result");
    }
    std::ranges::move(describe_first_items(diffs, std::ssize(diffs), describe_diff),
                      std::back_inserter(sections.back().items));
  }
  return sections;
}

}  // namespace gpumatrix::cli

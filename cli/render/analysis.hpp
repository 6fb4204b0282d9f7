#pragma once

#include "core/protocol/analysis_messages.hpp"
#include "core/protocol/kernel_messages.hpp"
#include "core/protocol/test_messages.hpp"

// Describes in plain text why a run's jobs did not pass, and which results changed since an earlier run. The
// terminal report and the CI job summary both use this text.

namespace gpumatrix::cli {

/// Why a run's jobs did not pass, and what has changed since its base run (the earlier run it is compared
/// with).
struct RunAnalysis {
  RunCauses causes;
  RunChanges changes;
  std::vector<EntryKernels> kernels;
  std::vector<EntryDiff> diffs;
  std::vector<CaseFailure> failures;
};

/// A section of a report that consists of a title and a list.
struct ListSection {
  std::string title;
  /// One line of plain text for each list item.
  Strings items;
};

/// Returns a "Causes" section if any job did not pass, a "Failed cases" section if any case failed, a "Kernel
/// coverage" section if any build ships kernels, and a "Changes since" section if there is an earlier run to
/// compare with. Long lists are truncated.
std::vector<ListSection> analysis_sections(const RunAnalysis& analysis);

}  // namespace gpumatrix::cli

#pragma once

#include <vector>

#include "core/matrix/entry.hpp"

namespace gpumatrix {

/// Finds what would make a run meaningless: two entries with one id, a build or test with nothing to run,
/// a test with no pool.
void check_completeness(const std::vector<Entry>& entries, Findings& findings);

/// Finds what the entry's toolkit cannot build: an arch, a platform, a compiler or a compression mode.
void check_against_toolkit(const Entry& entry, Findings& findings);

}  // namespace gpumatrix

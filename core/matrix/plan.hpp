#pragma once

#include <vector>

#include "core/matrix/job_spec.hpp"
#include "core/matrix/matrix.hpp"

namespace gpumatrix {

/// The options that choose which part of a matrix a run covers, and how it is run.
struct Selection {
  /// The tiers (labels such as "nightly") to run. Entries, tests and pools that have no tier always run.
  Strings tiers;
  /// Globs that select entries by id. An empty list selects all entries.
  Strings only;
  /// True to leave out the tests that need a GPU.
  bool no_gpu = false;
  bool force = false;
  bool no_cache = false;
  /// True to turn on strict mode (see RunSettings::strict), whatever the matrix says.
  bool strict = false;
  /// The variables that `--env` gives to every job. They override the matrix's `env`.
  Environment env;
  /// Returns how long the cases of a test took together in recent runs, or zero if that is not known. It
  /// decides the number of shards for a target time, and may be empty.
  std::function<Duration(const JobSpec&)> total_case_time;
};

/// Returns the jobs of a run, with each build after the builds that it needs, and followed by its test jobs.
/// An entry that is needed but not selected is built, and not tested. Throws InputError if nothing is
/// selected, because an empty run must never pass. Also throws if one of the tiers or globs matches nothing.
std::vector<JobSpec> plan_run(const Matrix& matrix, const Selection& selection);

}  // namespace gpumatrix

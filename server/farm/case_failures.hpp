#pragma once

#include "server/store/store.hpp"

namespace gpumatrix::server {

/// Where a case passed or failed in one job of a run.
struct CaseObservation {
  bool has_failed = false;
  CudaVersion cuda;
  /// Empty for a test without a GPU.
  std::optional<Gpu> gpu;
};

/// Returns the one GPU generation, toolkit or card on which a case failed and never passed, while it passed
/// on another. Returns an empty string if there is none.
std::string find_confinement(const std::vector<CaseObservation>& observations);

/// Returns the first cases that failed in a run, with what its base run, the history and its other jobs say
/// about each. If `only_job` is set, only the cases that failed in that job are returned.
std::vector<CaseFailure> find_case_failures(const RunSummary& run, std::optional<JobId> only_job,
                                            Tables& tables);

}  // namespace gpumatrix::server

#pragma once

#include "server/store/store.hpp"

// The rules for results: which a worker may report, and which a retry takes back.

namespace gpumatrix::server {

/// Throws InputError or Refusal for a result that its own facts do not bear out.
void check_result(const JobSpec& spec, const AttemptResult& result, const Blobs& blobs);

/// The jobs of a run that have ended without passing, and those that must run again with them.
std::vector<JobRecord> jobs_to_retry(RunId run, Store& store);

}  // namespace gpumatrix::server

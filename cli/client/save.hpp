#pragma once

#include "net/api_client.hpp"

// Copying a job's files from the server to a folder.

namespace gpumatrix::cli {

void save_log(net::ApiClient& client, const JobView& job, const fs::path& folder);
void save_artifacts(net::ApiClient& client, JobId job, const std::vector<Artifact>& artifacts,
                    const fs::path& folder);

/// Each job's log, and beside them a folder for each entry with its artifacts.
void save_run(net::ApiClient& client, const RunView& run, const fs::path& folder);

}  // namespace gpumatrix::cli

#pragma once

#include "core/protocol/worker_messages.hpp"

// Sets up a job whose test has a `runner`. runner.sh describes the files through which the test framework is
// given its cases and reports them.

namespace gpumatrix::worker {

/// The name of the folder for those files, inside the job's folder.
inline constexpr const char* runner_folder_name = "runner";

/// Creates that folder. For GoogleTest, it also replaces the test programs among the job's inputs with
/// wrappers, since that framework cannot be made to list its cases through the environment. `host_path` and
/// `job_path` are the job's folder as the worker and as the job see it.
void prepare_runner(Runner runner, const Assignment& assignment, const fs::path& host_path,
                    const fs::path& job_path);

/// Sets the variables that make the test framework use that folder.
void add_runner_variables(Environment& environment, Runner runner, const fs::path& job_path);

/// Explains why a test's script may never have used that folder, and what to do about it.
std::string explain_unused_runner(Runner runner);

}  // namespace gpumatrix::worker

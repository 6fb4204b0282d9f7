#pragma once

#include "cli/flags/run_flags.hpp"
#include "core/protocol/client_messages.hpp"

namespace gpumatrix::cli {

/// Gives a request its repository, commit and branch: from the flags, or else the CI job, or else git.
/// `folder` is empty for a source that workers fetch. Throws InputError.
void name_origin(RunRequest& request, const RunFlags& flags, const fs::path& folder);

}  // namespace gpumatrix::cli

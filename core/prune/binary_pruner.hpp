#pragma once

#include "core/prune/policy.hpp"
#include "core/prune/report.hpp"

namespace gpumatrix {

/// Prunes the executable, library, object or fatbin in `input`, and adds the result to `report`. If anything
/// changes, it writes the pruned copy to `output`, verifies it, and returns true. `name` is the binary's path
/// in messages. Throws InputError if the file is corrupt or the copy fails its verification.
bool prune_binary(const Bytes& input, const std::string& name, const fs::path& output,
                  const PrunePolicy& policy, PruneReport& report, const std::stop_token& stop);

}  // namespace gpumatrix

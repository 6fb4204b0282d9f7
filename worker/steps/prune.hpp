#pragma once

#include <span>
#include <stop_token>

#include "worker/toolkit/toolkit.hpp"

namespace gpumatrix::worker {

/// Applies the rules of one scope to `files`, which are relative to `folder`. Each follows the last rule
/// that matches it, and is replaced by its pruned copy; if it is a link, what it leads to stays as it is.
/// Returns the files that were replaced, and adds their sizes and nvprune's warnings to `facts`.
/// Throws JobEnded for a glob that matches nothing, or a file that cannot be pruned.
Strings prune_files(std::span<const PruneRule> rules, PruneScope scope, const fs::path& folder,
                    const Strings& files, const Toolkit& toolkit, AttemptFacts& facts,
                    const std::stop_token& stop);

}  // namespace gpumatrix::worker

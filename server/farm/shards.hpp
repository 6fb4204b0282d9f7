#pragma once

#include "server/store/test_cases.hpp"

// Divides a test's cases among its shards, and judges the shards' results together. These functions do no
// I/O.

namespace gpumatrix::server {

/// Gives each case, from the slowest to the fastest, to the shard that has the least work so far.
ShardPlan plan_shards(std::vector<CaseTime> cases, int shards);

/// Judges a whole test once its last shard has passed by itself. `result` is that shard's result, and
/// `others` are those of the other shards. The result fails unless every listed case was reported exactly
/// once, some case passed, and each of the `launches` globs matched a kernel in some shard.
AttemptResult judge_shards(const CellSpec& test, AttemptResult result, std::span<const AttemptFacts> others);

}  // namespace gpumatrix::server

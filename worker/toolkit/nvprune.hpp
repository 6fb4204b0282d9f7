#pragma once

#include <stop_token>

#include "core/binary/origins.hpp"
#include "core/binary/prune_plan.hpp"
#include "core/files/cache.hpp"
#include "core/protocol/worker_messages.hpp"

namespace gpumatrix::worker {

struct PruneOrder {
  fs::path nvprune;
  fs::path input;
  /// It may be the input. If it is a link, the link is replaced, and what it led to stays as it is.
  fs::path output;
  /// Empty for what the promise needs.
  Targets keep;
  Promise promise;
  /// Write the output even if it loses something.
  bool force = false;
  /// Where what nvprune gives is kept for next time. The proof is done each time.
  FileCache* cache = nullptr;
};

struct PruneOutcome {
  /// Empty if nothing was written: there is a loss, or the input has nothing for any promised GPU.
  std::optional<PrunedFile> written;
  std::optional<PruneLoss> loss;
  /// What nvprune printed.
  std::string remarks;
};

/// Prunes, and then proves that nothing promised was lost. `origins`, if given, learns what changed.
/// Throws InputError if the file cannot be read or pruned.
PruneOutcome prune_and_prove(const PruneOrder& order, Origins* origins, const std::stop_token& stop = {});

/// What was lost and how to keep it. `automatic` is how the caller's user writes `keep: auto`.
std::string describe_loss(const PruneLoss& loss, std::string_view automatic);

}  // namespace gpumatrix::worker

#pragma once

#include <stop_token>

#include "core/binary/audit/origins.hpp"
#include "core/files/cache.hpp"
#include "core/protocol/worker_messages.hpp"
#include "core/prune/report.hpp"

namespace gpumatrix::worker {

/// Describes one static library or object to prune with nvprune.
struct PruneRequest {
  fs::path nvprune;
  fs::path input;
  /// Where to write the result, which may be `input` itself. If this is a symlink, the link is replaced and
  /// its target is left unchanged.
  fs::path output;
  /// The cubin and PTX targets to keep. If empty, the targets that the promised GPUs need are kept.
  Targets keep;
  Promise promise;
  /// If true, the output is written even if it loses code for a promised GPU.
  bool force = false;
  /// An optional cache for nvprune's output. A file from the cache is still verified against `promise`.
  FileCache* cache = nullptr;
};

/// The result of pruning one file.
struct PruneOutcome {
  /// The pruned file's sizes and targets. Unset if nothing was written, either because of `loss` or because
  /// the input has no code for any promised GPU.
  std::optional<PrunedFile> written;
  /// Set if pruning removes code that a promised GPU needs.
  std::optional<PruneLoss> loss;
  /// Any messages that nvprune printed.
  std::string nvprune_messages;
};

/// Prunes a file, and then verifies that no promised GPU has lost its code. If `origins` is not null, the
/// pruned fatbins are recorded in it. Throws InputError if the file cannot be read or pruned.
PruneOutcome prune_and_verify(const PruneRequest& request, FatbinOrigins* origins,
                              const std::stop_token& stop = {});

/// True for one of NVIDIA's static libraries, which may be modified only by NVIDIA's own tool.
bool requires_nvprune(const fs::path& path);

}  // namespace gpumatrix::worker

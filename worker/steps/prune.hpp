#pragma once

#include <stop_token>

#include "core/binary/audit/origins.hpp"
#include "core/files/cache.hpp"
#include "core/protocol/execution_messages.hpp"
#include "core/prune/report.hpp"
#include "worker/toolkit/toolkit.hpp"

namespace gpumatrix::worker {

/// Applies a build's pruning rules, and records the file sizes and warnings in the build's facts. Each file
/// is pruned by the last rule that matches it. The methods throw PhaseError if a glob matches nothing or a
/// file cannot be pruned. Unless the run has `--force`, they also throw if a rule would remove code that a
/// promised GPU needs.
class Pruner {
public:
  /// `cache` may be null.
  Pruner(const BuildSpec& build, const Toolkit& toolkit, FileCache* cache, ExecutionFacts& facts,
         std::stop_token stop)
      : build_(build), toolkit_(toolkit), cache_(cache), facts_(facts), stop_(std::move(stop)) {}

  /// Prunes the toolkit's libraries in `folder` with nvprune, and records the pruned fatbins in `origins`.
  /// Returns the libraries that were replaced.
  Strings prune_libraries(const fs::path& folder, const Strings& libraries, FatbinOrigins& origins);

  /// Replaces the artifacts below `folder` with their pruned copies. `origins` may be null.
  void prune_artifacts(const fs::path& folder, const Strings& artifacts, const FatbinOrigins* origins);

private:
  /// Maps each file to the last rule in `scope` that matches it.
  [[nodiscard]] std::map<std::string, const PruneRule*> assign_rules(PruneScope scope,
                                                                     const Strings& files) const;
  /// Returns true if the file at `path` was replaced by a pruned copy.
  bool run_nvprune(const PruneRule& rule, const fs::path& path, const std::string& name,
                   FatbinOrigins* origins);
  /// Returns the notes about the artifact.
  std::vector<PruneNote> prune_artifact(const PruneRule& rule, const fs::path& path, const std::string& name,
                                        const FatbinOrigins* origins);
  /// Fails the build, or only adds a warning if the run has `--force`.
  void report_loss(const PruneRule& rule, const std::string& name, const PruneLoss& loss);

  const BuildSpec& build_;
  const Toolkit& toolkit_;
  FileCache* cache_;
  ExecutionFacts& facts_;
  std::stop_token stop_;
};

}  // namespace gpumatrix::worker

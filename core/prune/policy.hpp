#pragma once

#include "core/binary/audit/prune_plan.hpp"
#include "core/prune/rewrite/rewrite.hpp"

namespace gpumatrix {

/// Decides which images pruning keeps. `name` is a binary's path, such as `dist/a.whl!pkg/lib.so`.
class PrunePolicy {
public:
  PrunePolicy() = default;
  PrunePolicy(const PrunePolicy&) = delete;
  PrunePolicy& operator=(const PrunePolicy&) = delete;
  virtual ~PrunePolicy() = default;

  /// Returns a choice for each of the binary's fatbins. Throws InputError if the policy cannot be applied.
  [[nodiscard]] virtual ImageSelection select(const std::string& name, Binary& binary) const = 0;

  /// True if the binary has any of the code that the policy is meant to keep.
  [[nodiscard]] virtual bool has_wanted_code(Binary& binary) const = 0;

  /// Returns the GPUs that the pruned copy should still support, but does not.
  [[nodiscard]] virtual std::optional<PruneLoss> find_loss(Binary& before, Binary& after) const = 0;

  /// Says how hard to look for code in data sections, which is only reported and never pruned.
  [[nodiscard]] virtual DataSearch data_search() const = 0;
};

}  // namespace gpumatrix

#pragma once

#include "core/binary/audit/origins.hpp"
#include "core/prune/policy.hpp"

namespace gpumatrix {

/// What `gpumatrix prune`, or one pruning rule of a matrix, asks for.
struct PruneGoal {
  Promise promise;
  /// The promise for files with aarch64 host code, if it differs.
  std::optional<Promise> sbsa_promise;
  /// The cubins and PTX to keep. If this is empty, those that the promised GPUs would load are kept.
  Targets keep;
  bool recompress = false;
  /// Globs over the names of kernels that do not have to run on every GPU.
  Strings allow_partial;
  /// Recognizes the code of the toolkit's static libraries. It may be null.
  const FatbinOrigins* toolkit = nullptr;
};

/// Keeps the code that the promised GPUs need.
class PromisePolicy final : public PrunePolicy {
public:
  explicit PromisePolicy(PruneGoal goal) : goal_(std::move(goal)) {}

  [[nodiscard]] ImageSelection select(const std::string& name, Binary& binary) const override;
  [[nodiscard]] bool has_wanted_code(Binary& binary) const override;
  [[nodiscard]] std::optional<PruneLoss> find_loss(Binary& before, Binary& after) const override;
  [[nodiscard]] DataSearch data_search() const override { return DataSearch::if_no_other_code; }

  [[nodiscard]] const Promise& promise_for(const Binary& binary) const;

private:
  [[nodiscard]] bool is_from_toolkit(const Fatbin& fatbin) const;
  [[nodiscard]] bool must_stay_recognizable(Binary& binary, std::size_t fatbin) const;

  PruneGoal goal_;
};

}  // namespace gpumatrix

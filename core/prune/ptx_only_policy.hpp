#pragma once

#include "core/binary/audit/report.hpp"
#include "core/prune/policy.hpp"

namespace gpumatrix {

/// Removes the cubins from the project's own fatbins, so that the driver has to compile their PTX. Unlike
/// CUDA_FORCE_PTX_JIT, this leaves NVIDIA's libraries alone, many of whose kernels have no PTX.
class PtxOnlyPolicy final : public PrunePolicy {
public:
  /// `toolkit_fatbins` are the fatbins that were linked in from the toolkit's static libraries.
  explicit PtxOnlyPolicy(std::vector<FatbinRange> toolkit_fatbins)
      : toolkit_fatbins_(std::move(toolkit_fatbins)) {}

  [[nodiscard]] ImageSelection select(const std::string& name, Binary& binary) const override;
  [[nodiscard]] bool has_wanted_code(Binary& binary) const override { return binary.defines_any_code(); }
  [[nodiscard]] std::optional<PruneLoss> find_loss(Binary& /*before*/, Binary& /*after*/) const override {
    return std::nullopt;
  }
  [[nodiscard]] DataSearch data_search() const override { return DataSearch::always; }

private:
  std::vector<FatbinRange> toolkit_fatbins_;
};

}  // namespace gpumatrix

#pragma once

#include "core/binary/binary.hpp"
#include "core/cuda/promise.hpp"

namespace gpumatrix {

/// Returns the cubins and PTX of one fatbin that the driver would load on a promised GPU.
Targets targets_in_use(const Fatbin& fatbin, const Promise& promise);

/// Returns the targets to keep when pruning with `keep: auto`: those of every cubin or PTX that the driver
/// would load on a promised GPU. For an sm_86 GPU, for example, that may be an sm_80 cubin or older PTX.
Targets targets_to_keep(Binary& binary, const Promise& promise);

/// Describes the promised GPUs that a file supported before pruning, and no longer does.
struct PruneLoss {
  /// A message that names the lost GPUs, and the object and the kernels of one affected fatbin.
  std::string description;
  /// The additional targets to keep so that nothing is lost.
  Targets missing;
};

/// Compares a file with its pruned copy, fatbin by fatbin. Returns a description of the damage if pruning
/// made a fatbin unable to run on one of the GPUs in `promise`. If `promise.jit` is false, having only PTX
/// left for a GPU counts as damage too. Throws InputError if the two files do not have the same fatbins.
std::optional<PruneLoss> find_prune_loss(Binary& before, Binary& after, const Promise& promise);

}  // namespace gpumatrix

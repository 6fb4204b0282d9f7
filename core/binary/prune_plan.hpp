#pragma once

#include "core/binary/binary.hpp"
#include "core/cuda/promise.hpp"

namespace gpumatrix {

/// What `keep: auto` keeps: each image that some fatbin would give to some promised GPU. That takes in lower
/// minors, and the PTX that the file really has.
Targets targets_to_keep(Binary& binary, const Promise& promise);

struct PruneLoss {
  /// Which promised GPUs are lost, in which object, and which kernels.
  std::string what;
  /// Keeping these too would lose nothing.
  Targets missing;
};

/// Compares a file with its pruned copy, fatbin by fatbin: none that served a promised GPU may stop serving
/// it. Throws InputError if the two do not hold the same fatbins.
std::optional<PruneLoss> find_loss(Binary& before, Binary& after, const Promise& promise);

}  // namespace gpumatrix

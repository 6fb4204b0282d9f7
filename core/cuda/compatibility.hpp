#pragma once

#include "core/cuda/arch.hpp"

namespace gpumatrix {

/// Whether code for `arch` is meant for a GPU of this capability, given a driver that is new enough.
bool arch_serves(CodeKind kind, Arch arch, Capability gpu);

}  // namespace gpumatrix

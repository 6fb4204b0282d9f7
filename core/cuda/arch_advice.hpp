#pragma once

#include "core/cuda/promise.hpp"
#include "core/cuda/toolkit_facts.hpp"

namespace gpumatrix {

/// The archs to build for, and what each promised GPU then runs.
struct ArchAdvice {
  Targets targets;
  /// The target that serves each of the promise's devices, in their order.
  Targets served_by;
};

/// Returns the shortest list of archs that gives each promised GPU a cubin. Among lists of that length, it
/// has the newest archs, so that the most instructions are available. One PTX target is added if the promise
/// includes future GPUs, or a GPU for which the toolkit has no cubin. Throws InputError if the toolkit cannot
/// serve one of the GPUs on the promised driver.
ArchAdvice advise_archs(const ToolkitFacts& toolkit, const Promise& promise);

}  // namespace gpumatrix

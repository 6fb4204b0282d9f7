#pragma once

#include "core/prune/rewrite/rewrite.hpp"
#include "core/prune/verify/comparison.hpp"

namespace gpumatrix {

/// Reads a pruned copy back, and verifies that it is the original with `selection` applied: every kept image
/// has its original content, every pointer leads to its fatbin, and nothing else has changed. The checks use
/// only the two files, and none of the edits that made one from the other. `original` was read from `before`
/// without searching its data. Returns the pruned binary. Throws VerificationFailed.
Binary verify_rewrite(const Bytes& before, const Binary& original, const ImageSelection& selection,
                      const Bytes& after);

}  // namespace gpumatrix

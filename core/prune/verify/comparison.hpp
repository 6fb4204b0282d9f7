#pragma once

#include <span>

#include "core/binary/object/bytes.hpp"

namespace gpumatrix {

/// Thrown if a pruned copy differs from its original in a way that pruning does not account for.
class VerificationFailed : public InputError {
public:
  explicit VerificationFailed(const std::string& difference)
      : InputError("the pruned copy was discarded, because " + difference,
                   "the file has a layout that gpumatrix cannot prune; leave it out, and report this") {}
};

/// Throws VerificationFailed with `difference` unless `condition` is true.
void require_proof(bool condition, std::string_view difference);

bool have_same_content(const Bytes& left, const Bytes& right);

/// True if two ranges have the same size, and the same content except where `left` has one of the `ignored`
/// ranges. Those are in ascending order, and may also lie outside `left`.
bool have_same_content_outside(const Bytes& left, const Bytes& right, std::span<const Bytes> ignored);

}  // namespace gpumatrix

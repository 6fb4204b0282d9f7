#include "core/prune/verify/comparison.hpp"

namespace gpumatrix {

void require_proof(bool condition, std::string_view difference) {
  if (!condition) {
    throw VerificationFailed(std::string(difference));
  }
}

bool have_same_content(const Bytes& left, const Bytes& right) {
  if (left.size() != right.size()) {
    return false;
  }
  for (std::uint64_t offset = 0; offset < left.size(); offset += chunk_bytes) {
    if (left.peek(offset, chunk_bytes) != right.peek(offset, chunk_bytes)) {
      return false;
    }
  }
  return true;
}

bool have_same_content_outside(const Bytes& left, const Bytes& right, std::span<const Bytes> ignored) {
  if (left.size() != right.size()) {
    return false;
  }
  std::uint64_t start = 0;
  const auto is_same_up_to = [&](std::uint64_t end) {
    return end <= start || have_same_content(left.part(start, end - start, "a range"),
                                             right.part(start, end - start, "a range"));
  };
  for (auto range = std::ranges::lower_bound(ignored, left.position(), {}, &Bytes::position);
       range != ignored.end() && range->position() - left.position() < left.size(); ++range) {
    const std::uint64_t offset = range->position() - left.position();
    if (!is_same_up_to(offset)) {
      return false;
    }
    start = std::max(start, offset + range->size());
  }
  return is_same_up_to(left.size());
}

}  // namespace gpumatrix

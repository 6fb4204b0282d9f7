#pragma once

#include <span>
#include <string_view>

namespace gpumatrix::test {

/// Feeds any bytes to one of our readers. It may refuse them with an InputError, and must do nothing worse.
struct FuzzTarget {
  std::string_view name;
  void (*feed)(std::string_view input);
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace gpumatrix::test

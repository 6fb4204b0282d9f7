// libFuzzer's entry point, for the target that FUZZ_TARGET names. scripts/fuzz builds and runs it.

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "tests/fuzz/targets.hpp"

namespace {

const gpumatrix::test::FuzzTarget& chosen_target() {
  const char* name = std::getenv("FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe): read once, at the start.
  const auto targets = gpumatrix::test::fuzz_targets();
  const auto found =
      std::ranges::find(targets, name == nullptr ? "" : name, &gpumatrix::test::FuzzTarget::name);
  if (found == targets.end()) {
    throw std::invalid_argument("FUZZ_TARGET names no target");
  }
  return *found;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto& target = chosen_target();
  target.feed({data, size});
  return 0;
}

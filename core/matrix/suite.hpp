#pragma once

#include "core/text/enum_names.hpp"
#include "core/text/strings.hpp"
#include "core/text/units.hpp"

// The settings of a test that split, repeat and check a long test suite; see docs/suites.md.

namespace gpumatrix {

inline constexpr int max_shards = 100;
inline constexpr int max_share = 64;
inline constexpr int max_retries = 5;

/// A test framework whose cases gpumatrix can list, select and read.
enum class Runner : std::uint8_t { gtest, ctest, pytest };
BOOST_DESCRIBE_ENUM(Runner, gtest, ctest, pytest)

/// One of the tools of NVIDIA's compute-sanitizer.
enum class SanitizerTool : std::uint8_t { memcheck, racecheck, initcheck, synccheck };
BOOST_DESCRIBE_ENUM(SanitizerTool, memcheck, racecheck, initcheck, synccheck)

/// A test's `shards` key. A fixed count has equal `min` and `max`, and no `target`.
struct ShardRequest {
  int min = 1;
  int max = 1;
  /// How long each shard should take.
  std::optional<Duration> target;

  /// Returns the number of shards for a suite whose cases take `total` together.
  [[nodiscard]] int count_for(Duration total) const {
    const std::int64_t wanted = target ? (total + *target - Duration(1)) / *target : min;
    return static_cast<int>(std::clamp<std::int64_t>(wanted, min, max));
  }
};

}  // namespace gpumatrix

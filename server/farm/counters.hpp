#pragma once

#include <array>
#include <map>

#include "core/protocol/states.hpp"

namespace gpumatrix::server {

struct Histogram {
  static constexpr std::array bounds_seconds{1, 10, 60, 300, 900, 3600};

  /// Each counts all that is within its bound.
  std::array<std::int64_t, bounds_seconds.size()> within{};
  std::int64_t count = 0;
  Duration sum{0};

  void add(Duration value) {
    for (std::size_t at = 0; at < within.size(); ++at) {
      within.at(at) += value <= std::chrono::seconds(bounds_seconds.at(at)) ? 1 : 0;
    }
    ++count;
    sum += value;
  }
};

/// What has happened since the server's start.
struct Counters {
  std::map<Verdict, std::int64_t> runs;
  std::map<JobState, std::int64_t> jobs;
  std::int64_t lost_attempts = 0;
  /// From when a job is ready until a worker has it.
  std::map<JobKind, Histogram> waits;
};

}  // namespace gpumatrix::server

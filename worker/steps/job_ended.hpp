#pragma once

#include <stdexcept>

#include "core/protocol/states.hpp"

namespace gpumatrix::worker {

/// Thrown by a step that knows how the job ends. Any other exception is the worker's own fault.
class JobEnded : public std::runtime_error {
public:
  JobEnded(JobState state, const char* reason, const std::string& detail)
      : std::runtime_error(detail), state_(state), reason_(reason) {}

  [[nodiscard]] Status status() const { return {.state = state_, .reason = reason_, .detail = what()}; }

private:
  JobState state_;
  const char* reason_;
};

}  // namespace gpumatrix::worker

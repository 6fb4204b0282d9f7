#pragma once

#include <string>
#include <vector>

#include "core/cuda/gpu_selector.hpp"

namespace gpumatrix::worker {

/// The command of this program that prints ask_driver() as JSON.
inline constexpr const char* probe_command = "gpus";

struct GpuSurvey {
  std::vector<Gpu> gpus;
  /// The cause, if there are none.
  std::string why_none;
};

/// Asks the driver in a child process with a time limit: a broken driver can hang or crash its caller, and
/// a process that has loaded it keeps the cards open.
GpuSurvey probe_gpus();

}  // namespace gpumatrix::worker

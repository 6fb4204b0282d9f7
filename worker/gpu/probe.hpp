#pragma once

#include <string>
#include <vector>

#include "core/cuda/gpu_selector.hpp"
#include "core/process/process.hpp"
#include "core/text/units.hpp"

namespace gpumatrix::worker {

/// The command of this program that prints ask_driver() as JSON.
inline constexpr const char* probe_command = "gpus";
/// Its flag that runs the kernel on each GPU first.
inline constexpr const char* kernel_flag = "--probe";

struct GpuSurvey {
  std::vector<Gpu> gpus;
  /// The cause, if there are none.
  std::string why_none;
  /// The driver is there, and may only not be ready.
  bool may_change = false;
};

/// Asks the driver in a child process with a time limit: a broken driver can hang or crash its caller, and
/// a process that has loaded it keeps the cards open.
GpuSurvey probe_gpus(const std::stop_token& stop = {});

struct Checkup {
  /// Empty for a GPU that works.
  std::string fault;
  Exit exit;
};

/// Runs the kernel on one GPU, in a child process likewise.
Checkup check_gpu(const Gpu& gpu, Duration time_limit, const std::stop_token& stop);

}  // namespace gpumatrix::worker

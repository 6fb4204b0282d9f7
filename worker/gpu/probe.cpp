#include "worker/gpu/probe.hpp"

#include "core/protocol/json.hpp"
#include "worker/process/process.hpp"

namespace gpumatrix::worker {

GpuSurvey probe_gpus() {
  // Without persistence mode, a machine with eight cards takes most of a minute to wake them.
  const Captured probe =
      capture({.arguments = {"/proc/self/exe", probe_command}, .time_limit = std::chrono::minutes(2)});
  if (probe.exit.succeeded()) {
    return {.gpus = decode_json<std::vector<Gpu>>(probe.output)};
  }
  return {.why_none =
              probe.exit.code ? probe.complaint() : "asking the NVIDIA driver failed: " + probe.complaint()};
}

}  // namespace gpumatrix::worker

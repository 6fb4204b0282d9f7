#pragma once

#include "worker/gpu/probe.hpp"
#include "worker/toolkit/search.hpp"

namespace gpumatrix::worker {

/// What this machine has to offer.
struct Machine {
  std::vector<Toolkit> toolkits;
  GpuSurvey gpus;
};

/// Looks for toolkits and GPUs, both at once. Throws InputError for a given toolkit that is none.
Machine survey_machine(const ToolkitSearch& search, bool use_gpus);

std::string host_name();

}  // namespace gpumatrix::worker

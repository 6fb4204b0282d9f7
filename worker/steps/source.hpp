#pragma once

#include "worker/isolation/sandbox.hpp"
#include "worker/steps/attempt_link.hpp"

namespace gpumatrix::worker {

/// Puts the run's source into `folder`. Throws JobEnded if the source itself is at fault.
void fetch_source(const Source& source, AttemptLink& link, const fs::path& folder, const Sandbox& sandbox,
                  const std::stop_token& stop);

}  // namespace gpumatrix::worker

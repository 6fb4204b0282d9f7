#pragma once

#include "core/protocol/client_messages.hpp"

namespace gpumatrix {

/// A run as JUnit XML, one case a job. A required job that did not run is an error, never a skip, because
/// CI systems count a skip as green.
std::string junit_report(const RunView& run);

}  // namespace gpumatrix

#pragma once

#include "cli/render/table.hpp"
#include "core/cuda/compatibility.hpp"

namespace gpumatrix::cli {

/// "native", "JIT", "fails" and so on, in their colours.
TableCell outcome_cell(Outcome outcome);

}  // namespace gpumatrix::cli

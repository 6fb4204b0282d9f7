#pragma once

#include "worker/machine.hpp"

namespace gpumatrix::cli {

/// A matrix file for the project in `folder`, going by its build system and by what `machine` has.
std::string starter_matrix(const fs::path& folder, const worker::Machine& machine);

}  // namespace gpumatrix::cli

#pragma once

#include "core/matrix/entry.hpp"

namespace gpumatrix {

/// Holds the entry's archs and `keep` lists to its promise. Each breach is an error with the smallest fix.
void check_promise(const Entry& entry, Findings& findings);

}  // namespace gpumatrix

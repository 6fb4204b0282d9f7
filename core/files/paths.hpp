#pragma once

#include <vector>
#include "core/files/file.hpp"

namespace gpumatrix {

/// The entries of a folder whose names match a glob, sorted; none if the folder cannot be read.
std::vector<fs::path> entries_matching(const fs::path& folder, const std::string& glob);

/// By their names alone.
bool is_within(const fs::path& inner, const fs::path& outer);

}  // namespace gpumatrix

#pragma once

#include <vector>

#include "core/files/file.hpp"

namespace gpumatrix {

/// Returns the sorted entries of a folder whose names match a glob, or none if the folder cannot be read.
std::vector<fs::path> entries_matching(const fs::path& folder, const std::string& glob);

/// True if `inner` is `outer` or is below it. The comparison is lexical: links are not resolved.
bool is_within(const fs::path& inner, const fs::path& outer);

}  // namespace gpumatrix

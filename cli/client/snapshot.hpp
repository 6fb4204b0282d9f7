#pragma once

#include "core/files/file.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix::cli {

/// The files and links below `folder` as they are now, relative to it, less what .gitignore leaves out.
/// In a repository, tracked files count even if ignored, and submodules are taken in. Throws InputError.
Strings source_files(const fs::path& folder);

}  // namespace gpumatrix::cli

#pragma once

#include <string>
#include <string_view>

namespace gpumatrix {

/// Shell wildcards (`*`, `?`, `[a-z]`) over a name.
bool glob_matches(const std::string& pattern, const std::string& name);

/// The same over a relative path, where `*` stays within a folder and `**` spans any number of folders.
bool path_glob_matches(std::string_view pattern, std::string_view path);
/// Whether something below `folder` could match.
bool path_glob_reaches(std::string_view pattern, std::string_view folder);

/// Whether `path` names something below a folder, whatever that folder is: relative, and with no `..`.
bool stays_inside(std::string_view path);

}  // namespace gpumatrix

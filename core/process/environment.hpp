#pragma once

#include <optional>

#include "core/files/file.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {

/// Returns this process's environment without GPUMATRIX_TOKEN, and with a default PATH if none is set.
const Environment& own_environment();

/// Returns a variable of own_environment(), or an empty string if it is not set.
std::string own_variable(const std::string& name);

/// Describes how to start another instance of this program.
struct OwnProgram {
  fs::path file = "/proc/self/exe";
  /// The dynamic loader and its arguments, if `file` cannot rely on the system's glibc, as in a job's
  /// container. Otherwise empty.
  Strings loader;

  /// Returns the full command line that runs this program with `arguments`.
  [[nodiscard]] Strings command(const Strings& arguments) const;
};

/// Returns the process-wide OwnProgram. Modify it only before any thread starts.
OwnProgram& own_program();

/// Returns the folders of this process's PATH, as absolute paths.
std::vector<fs::path> search_path();

/// Puts `folder` at the front of the colon-separated variable `name`, such as PATH.
void prepend_folder(Environment& environment, const std::string& name, const fs::path& folder);

/// True if `path` is a regular file that this process may execute.
bool is_program(const fs::path& path);
/// Looks `name` up on this process's PATH.
std::optional<fs::path> find_program(const std::string& name);

}  // namespace gpumatrix

#pragma once

#include <optional>
#include "core/files/file.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {

/// This process's environment, less its token.
const Environment& own_environment();

/// A variable of this process's environment; empty if it is not set.
std::string own_variable(const std::string& name);

/// How to start this program again.
struct OwnProgram {
  fs::path file = "/proc/self/exe";
  /// What must run the file, where the system's own glibc cannot.
  Strings loader;

  [[nodiscard]] Strings command(const Strings& arguments) const;
};

/// Change it only before any thread starts.
OwnProgram& own_program();

/// The folders of this process's PATH.
std::vector<fs::path> search_path();

/// Puts `folder` first in a variable such as PATH.
void prepend_folder(Environment& environment, const std::string& name, const fs::path& folder);

bool is_program(const fs::path& path);
/// Looks `name` up on this process's PATH.
std::optional<fs::path> find_program(const std::string& name);

}  // namespace gpumatrix

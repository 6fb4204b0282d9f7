#pragma once

#include "cli/support/exit_code.hpp"
#include "core/files/file.hpp"
#include "core/matrix/finding.hpp"

namespace gpumatrix::cli {

inline constexpr const char* default_matrix_name = "gpumatrix.yaml";

struct MatrixFile {
  /// As messages name it.
  fs::path path;
  std::string text;

  /// gpumatrix.yaml in the folder, or else gpumatrix.yml.
  static std::optional<fs::path> find_in(const fs::path& folder);
  /// `argument` is a file, a folder that holds gpumatrix.yaml, or empty for this folder. Throws InputError.
  static MatrixFile read(const std::string& argument);

  [[nodiscard]] std::string render(const std::vector<Finding>& findings) const;
};

/// Text that is not YAML is unreadable input; any other error is a failed check.
ExitCode exit_code_for(const std::vector<Finding>& findings);

}  // namespace gpumatrix::cli

#pragma once

#include "core/protocol/client_messages.hpp"

namespace gpumatrix::cli {

/// Marks lines of the matrix file: by workflow commands in GitHub Actions, and in a Code Quality report for
/// GitLab.
class Annotations {
public:
  /// `matrix` is empty where it is no file of this checkout, and `report` if none is wanted.
  Annotations(const fs::path& matrix, fs::path report);

  void add(const std::vector<Finding>& findings);
  /// Each job that has ended without passing, on its entry's row.
  void add(const RunView& run);

private:
  /// From the top of the repository.
  std::string path_;
  fs::path report_;
  Strings issues_;
};

}  // namespace gpumatrix::cli

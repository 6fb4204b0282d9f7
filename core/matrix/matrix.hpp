#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/matrix/entry.hpp"
#include "core/matrix/finding.hpp"

namespace gpumatrix {

struct Matrix {
  std::string project = "default";
  std::vector<Entry> entries;
  std::vector<Finding> findings;
  /// False if the errors leave it unclear what the file means. Then `--force` cannot run it either.
  bool well_formed = false;
};

/// Reads, expands and checks a matrix file, given as UTF-8. Whatever is wrong with it is in the findings.
Matrix load_matrix(const std::string& text, std::span<const Pool> named_pools = {});

}  // namespace gpumatrix

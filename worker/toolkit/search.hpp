#pragma once

#include "worker/toolkit/toolkit.hpp"

namespace gpumatrix::worker {

struct ToolkitSearch {
  /// Each must hold a toolkit. They come first, so they win over others of the same release.
  std::vector<fs::path> folders;
  /// Also look in the environment, on PATH, in conda's prefixes and where installers put toolkits.
  bool usual_places = true;
};

/// Throws InputError for a given folder that holds no usable toolkit.
std::vector<Toolkit> find_toolkits(const ToolkitSearch& search);

}  // namespace gpumatrix::worker

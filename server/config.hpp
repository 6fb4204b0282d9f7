#pragma once

#include "core/files/file.hpp"
#include "core/matrix/entry.hpp"

namespace gpumatrix::server {

/// The file that `--config` names.
struct Config {
  /// Pools that matrices can use by name.
  std::vector<Pool> pools;
};

/// An empty path gives the defaults. Throws InputError, with every finding in its message.
Config load_config(const fs::path& path);

}  // namespace gpumatrix::server

#pragma once

#include <vector>

#include "core/files/digest.hpp"

namespace gpumatrix::server {

struct BackupReport {
  std::size_t blobs = 0;
  std::int64_t bytes = 0;
  /// Files that the data folder has lost or damaged. The backup has all else.
  std::vector<Digest> lost;
};

/// Copies a data folder as it is at one moment, whether or not its server runs. The copy is a data folder
/// too, and appears at `destination` only when it is whole and on the disk. Throws InputError if that exists.
BackupReport back_up(const fs::path& folder, const fs::path& destination);

}  // namespace gpumatrix::server

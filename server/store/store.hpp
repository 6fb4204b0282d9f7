#pragma once

#include "server/store/attempts.hpp"
#include "server/store/blobs.hpp"
#include "server/store/matrices.hpp"
#include "server/store/runs.hpp"
#include "server/store/tokens.hpp"

namespace gpumatrix::server {

/// If it is new, it is for its owner alone.
void make_data_folder(const fs::path& folder);
fs::path database_path(const fs::path& folder);

/// Everything in a data folder, held by one server.
struct Store {
  /// Throws InputError if another server holds the folder.
  explicit Store(const fs::path& folder);

  File lock;
  Database database;
  Blobs blobs;
  Tokens tokens{database};
  Matrices matrices{database};
  Runs runs{database};
  Attempts attempts{database};
};

}  // namespace gpumatrix::server

#include "server/store/store.hpp"

#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

File lock_data_folder(const fs::path& folder) {
  make_data_folder(folder);
  File lock = File::create(folder / "lock");
  if (!lock.try_lock()) {
    throw InputError(formatted("another server is using the data folder {}", folder.string()),
                     "stop it, or give this one another --data");
  }
  return lock;
}

}  // namespace

void make_data_folder(const fs::path& folder) {
  if (fs::create_directories(folder)) {
    fs::permissions(folder, fs::perms::owner_all);
  }
}

fs::path database_path(const fs::path& folder) {
  return folder / "gpumatrix.db";
}

Store::Store(const fs::path& folder)
    : lock(lock_data_folder(folder)), database(database_path(folder)), blobs(folder / "blobs") {}

}  // namespace gpumatrix::server

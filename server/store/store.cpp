#include "server/store/store.hpp"

#include <sys/stat.h>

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
  // A folder that was there before may be open to others. SQLite gives its new files the mode of this one.
  if (!fs::exists(database_path(folder))) {
    ::mknod(database_path(folder).c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  }
  fs::create_directory(blobs_path(folder));
  const std::string database = database_path(folder);
  for (const fs::path& path :
       {blobs_path(folder), fs::path(database), fs::path(database + "-wal"), fs::path(database + "-shm")}) {
    std::error_code absent;
    fs::permissions(path, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, absent);
  }
}

fs::path database_path(const fs::path& folder) {
  return folder / "gpumatrix.db";
}

fs::path blobs_path(const fs::path& folder) {
  return folder / "blobs";
}

std::optional<File> try_lock_blobs(const fs::path& folder) {
  File lock = File::open(blobs_path(folder));
  return lock.try_lock() ? std::optional(std::move(lock)) : std::nullopt;
}

void require_data_folder(const fs::path& folder) {
  if (!fs::exists(database_path(folder))) {
    throw InputError(formatted("{} is not a server's data folder", folder.string()));
  }
}

Store::Store(const fs::path& folder)
    : lock(lock_data_folder(folder)),
      path(fs::canonical(folder)),
      database(database_path(folder)),
      blobs(blobs_path(folder)) {}

}  // namespace gpumatrix::server

#include "server/store/backup.hpp"

#include <unistd.h>

#include <thread>

#include "core/text/format.hpp"
#include "server/store/store.hpp"

namespace gpumatrix::server {
namespace {

constexpr Duration lock_retry_interval{100};

/// False if the original is missing or damaged.
bool copy_blob(const Digest& digest, const fs::path& from, const fs::path& to) {
  if (!fs::exists(from)) {
    return false;
  }
  File original = File::open(from);
  fs::create_directories(to.parent_path());
  IncomingFile copy(to.parent_path());
  for (std::string chunk; !(chunk = original.read()).empty();) {
    copy.write(chunk);
  }
  try {
    copy.commit(digest, to);
  } catch (const InputError&) {
    return false;
  }
  return true;
}

}  // namespace

BackupReport back_up(const fs::path& folder, const fs::path& destination) {
  require_data_folder(folder);
  if (fs::exists(destination) && !(fs::is_directory(destination) && fs::is_empty(destination))) {
    throw InputError(formatted("{} exists already", destination.string()),
                     "name a new folder for each backup");
  }
  const fs::path whole = (fs::weakly_canonical(fs::absolute(destination)) / "").parent_path();
  fs::create_directories(whole.parent_path());
  ScratchFolder copy(whole.parent_path(), ".unfinished-backup");

  // Retention must not delete a file that the snapshot refers to.
  std::optional<File> lock;
  while (fs::exists(blobs_path(folder)) && !(lock = try_lock_blobs(folder))) {
    std::this_thread::sleep_for(lock_retry_interval);
  }
  Database(database_path(folder), Database::Schema::as_found)
      .execute("VACUUM INTO ?", database_path(copy.path()).string());

  BackupReport report{.bytes = File::open(database_path(copy.path())).size()};
  Database snapshot(database_path(copy.path()), Database::Schema::as_found);
  for (const Digest& digest : History(snapshot).all_blobs()) {
    const fs::path to = blob_path(blobs_path(copy.path()), digest);
    if (copy_blob(digest, blob_path(blobs_path(folder), digest), to)) {
      ++report.blobs;
      report.bytes += File::open(to).size();
    } else {
      report.lost.push_back(digest);
    }
  }
  if (::syncfs(File::open(copy.path()).descriptor()) != 0) {
    throw_errno("write " + destination.string());
  }
  fs::rename(copy.path(), whole);
  copy.keep();
  File::open(whole.parent_path()).sync();
  return report;
}

}  // namespace gpumatrix::server

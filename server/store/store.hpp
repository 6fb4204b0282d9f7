#pragma once

#include "server/store/actions.hpp"
#include "server/store/attempts.hpp"
#include "server/store/blobs.hpp"
#include "server/store/builds.hpp"
#include "server/store/drains.hpp"
#include "server/store/history.hpp"
#include "server/store/launches.hpp"
#include "server/store/matrices.hpp"
#include "server/store/outbox.hpp"
#include "server/store/runs.hpp"
#include "server/store/test_cases.hpp"
#include "server/store/tokens.hpp"
#include "server/store/usage.hpp"

namespace gpumatrix::server {

/// Creates the data folder if necessary, and makes its database and blobs accessible only to their owner.
void make_data_folder(const fs::path& folder);
/// Returns the name of the network file system that has this statfs(2) type, or nullopt for any other type.
std::optional<std::string_view> network_file_system(std::uint32_t magic);
fs::path database_path(const fs::path& folder);
fs::path blobs_path(const fs::path& folder);
/// Takes the lock that must be held to delete or back up blobs. Returns nullopt if it is already held.
std::optional<File> try_lock_blobs(const fs::path& folder);
/// Throws InputError unless `folder` has a database, so that a mistyped path is not treated as an empty farm.
void require_data_folder(const fs::path& folder);

/// A database connection with an accessor for each group of tables. Only one thread may use it at a time.
struct Tables {
  Tables(const fs::path& file, Database::Schema schema) : database(file, schema) {}
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;
  ~Tables() = default;

  Database database;
  Tokens tokens{database};
  Actions actions{database};
  Matrices matrices{database};
  Runs runs{database};
  Jobs jobs{database};
  Attempts attempts{database};
  TestCases test_cases{database};
  Builds builds{database};
  Drains drains{database};
  History history{database};
  Outbox outbox{database};
  Launches launches{database};
  Usage usage{database};
};

/// A data folder, with the lock that stops a second server from using it. This is the first base class of
/// Store, so that the lock is taken before the database is opened.
struct DataFolder {
  /// Throws InputError if another server has locked the folder.
  explicit DataFolder(const fs::path& folder);

  File lock;
  fs::path path;
};

/// The server's persistent state: the database and the blobs in its data folder. The server writes to the
/// database only through this object's connection.
struct Store : DataFolder, Tables {
  explicit Store(const fs::path& folder);

  /// Opens another connection, through which another thread can read. Thread-safe.
  [[nodiscard]] std::unique_ptr<Tables> open_reader() const;

  Blobs blobs;
};

}  // namespace gpumatrix::server

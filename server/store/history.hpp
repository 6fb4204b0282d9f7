#pragma once

#include "core/files/digest.hpp"
#include "core/protocol/states.hpp"
#include "server/store/database.hpp"

namespace gpumatrix::server {

struct FinishedRun {
  RunId id = 0;
  Time finished_at;
};

/// Finished runs as a whole: what they take up, and deleting them.
class History {
public:
  explicit History(Database& database) : database_(database) {}

  std::optional<FinishedRun> oldest();
  /// Deletes a run with its jobs, attempts and logs, and returns the blobs that no other run has.
  std::vector<Digest> erase(RunId id);

  bool has_blob(const Digest& digest);
  std::vector<Digest> all_blobs();
  std::int64_t database_bytes();

private:
  Database& database_;
};

}  // namespace gpumatrix::server

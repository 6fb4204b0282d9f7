#pragma once

#include "core/protocol/client_messages.hpp"
#include "server/scheduler/decisions.hpp"
#include "server/store/database.hpp"

namespace gpumatrix::server {

/// A stored attempt: what clients see of it, and the job and worker that it belongs to.
struct AttemptRecord {
  AttemptView view;
  JobId job = 0;
  WorkerId worker;
  /// True if the worker has reported a result.
  bool reported = false;
};

/// Stores attempts with their logs, results and artifact lists.
class Attempts {
public:
  explicit Attempts(Database& database) : database_(database) {}

  /// Returns the highest attempt id ever used, or 0 if there has been no attempt.
  AttemptId last_id();
  std::optional<AttemptRecord> find(AttemptId id);
  /// Returns a job's attempts, oldest first.
  std::vector<AttemptRecord> list_for_job(JobId job);

  void record(const AttemptStarted& decision, Time now);
  void record(const AttemptEnded& decision, Time now);
  /// Stores what the worker reported: details such as the exit code (AttemptFacts), the audit, the launched
  /// kernels and the list of artifacts.
  void record_result(AttemptId id, const AttemptResult& result);

  std::optional<AuditReport> audit(AttemptId id);
  /// Returns the hash of the blob that lists a build's kernels.
  std::optional<Digest> inventory(AttemptId id);
  /// Returns up to `limit` of the kernels that a test launched, after the first `skipped`.
  std::vector<LaunchedKernel> kernels(AttemptId id, std::int64_t skipped, std::int64_t limit);

  /// Returns the attempt's artifacts, sorted by path.
  std::vector<Artifact> artifacts(AttemptId id);
  std::optional<Artifact> find_artifact(AttemptId id, const std::string& path);
  /// Returns the artifact that a job gets at this path from the builds that it needs.
  std::optional<Artifact> find_input(JobId job, const std::string& path);
  /// True if the job needs the blob as an input. The inputs are the run's source archive, and the artifacts
  /// of the builds that the job needs, directly or not.
  bool has_input(JobId job, const Digest& digest);

  /// Records that a running attempt has uploaded a blob, or has been offered the blob as an artifact of a
  /// reusable build. The attempt's result may list only such blobs as artifacts. The records are deleted when
  /// the attempt ends.
  void add_file(AttemptId id, const Digest& digest);
  bool has_file(AttemptId id, const Digest& digest);

  std::int64_t log_size(AttemptId id);
  void append_log(AttemptId id, std::string_view bytes);
  /// Returns the next chunk of the log, starting at `offset`. The result is empty only at the end of the log.
  std::string read_log(AttemptId id, std::int64_t offset);

private:
  Database& database_;
};

}  // namespace gpumatrix::server

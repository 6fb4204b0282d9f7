#include "server/store/attempts.hpp"

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "server/store/job_graph.hpp"

namespace gpumatrix::server {
namespace {

std::string select_attempts(std::string_view condition) {
  return formatted(
      R"(SELECT state, reason, detail, coalesce(facts, '{{}}'), id, worker_name, gpus, started_at, finished_at,
                             job_id, worker_id, facts IS NOT NULL
                      FROM attempts WHERE {})",
      condition);
}

AttemptRecord read_attempt(Query& row) {
  return {.view = {Status{.state = row.enumerator<JobState>(), .reason = row.text(), .detail = row.text()},
                   decode_json<AttemptFacts>(row.text()), row.integer(), row.text(),
                   decode_json<std::vector<Gpu>>(row.text()), row.time(), row.nullable(&Query::time)},
          .job = row.integer(),
          .worker = row.text(),
          .reported = row.integer() != 0};
}

std::string select_artifacts(std::string_view condition) {
  return formatted("SELECT path, sha256, size, executable FROM artifacts WHERE {}", condition);
}

Artifact read_artifact(Query& row) {
  return {.path = row.text(),
          .sha256 = Digest::parse(row.text()).value_or(Digest()),
          .size = row.integer(),
          .executable = row.integer() != 0};
}

}  // namespace

AttemptId Attempts::last_id() {
  return database_.query("SELECT seq FROM sqlite_sequence WHERE name = 'attempts'")
      .first(&Query::integer)
      .value_or(0);
}

std::optional<AttemptRecord> Attempts::find(AttemptId id) {
  return database_.query(select_attempts("id = ?"), id).first(read_attempt);
}

std::vector<AttemptRecord> Attempts::list_for_job(JobId job) {
  return database_.query(select_attempts("job_id = ? ORDER BY id"), job).all(read_attempt);
}

void Attempts::record(const AttemptStarted& decision, Time now) {
  const Lease& lease = decision.lease;
  database_.insert(
      "INSERT INTO attempts (id, job_id, worker_id, worker_name, gpus, started_at) VALUES (?, ?, ?, ?, ?, ?)",
      lease.attempt, decision.job, lease.worker, lease.machine, encode_json(lease.gpus), now);
}

void Attempts::record(const AttemptEnded& decision, Time now) {
  const Status& status = decision.status;
  database_.execute("UPDATE attempts SET state = ?, reason = ?, detail = ?, finished_at = ? WHERE id = ?",
                    status.state, status.reason, status.detail, now, decision.lease.attempt);
  database_.execute("DELETE FROM attempt_files WHERE attempt_id = ?", decision.lease.attempt);
}

void Attempts::record_result(AttemptId id, const AttemptResult& result) {
  database_.execute("UPDATE attempts SET facts = ? WHERE id = ?", encode_json<AttemptFacts>(result), id);
  if (result.audit) {
    database_.insert("INSERT INTO audits (attempt_id, report) VALUES (?, ?)", id, encode_json(*result.audit));
  }
  if (result.inventory) {
    database_.insert("INSERT INTO inventories (attempt_id, sha256) VALUES (?, ?)", id,
                     result.inventory->text());
  }
  std::int64_t position = 0;
  for (const LaunchedKernel& kernel : result.kernels) {
    database_.insert(
        "INSERT INTO launched_kernels (attempt_id, position, name, demangled, launches) VALUES (?, ?, ?, ?, "
        "?)",
        id, position, kernel.name, kernel.demangled, kernel.launches);
    ++position;
  }
  for (const Artifact& artifact : result.artifacts) {
    database_.insert(
        "INSERT INTO artifacts (attempt_id, path, sha256, size, executable) VALUES (?, ?, ?, ?, ?)", id,
        artifact.path, artifact.sha256.text(), artifact.size, artifact.executable ? 1 : 0);
  }
}

std::optional<AuditReport> Attempts::audit(AttemptId id) {
  return database_.query("SELECT report FROM audits WHERE attempt_id = ?", id).first([](Query& row) {
    return decode_json<AuditReport>(row.text());
  });
}

std::optional<Digest> Attempts::inventory(AttemptId id) {
  return Digest::parse(database_.query("SELECT sha256 FROM inventories WHERE attempt_id = ?", id)
                           .first(&Query::text)
                           .value_or(""));
}

std::vector<LaunchedKernel> Attempts::kernels(AttemptId id, std::int64_t skipped, std::int64_t limit) {
  return database_
      .query(R"(SELECT name, demangled, launches FROM launched_kernels
                WHERE attempt_id = ? AND position >= ? ORDER BY position LIMIT ?)",
             id, skipped, limit)
      .all([](Query& row) {
        return LaunchedKernel{.name = row.text(), .demangled = row.text(), .launches = row.integer()};
      });
}

std::vector<Artifact> Attempts::artifacts(AttemptId id) {
  return database_.query(select_artifacts("attempt_id = ? ORDER BY path"), id).all(read_artifact);
}

std::optional<Artifact> Attempts::find_artifact(AttemptId id, const std::string& path) {
  return database_.query(select_artifacts("attempt_id = ? AND path = ?"), id, path).first(read_artifact);
}

std::optional<Artifact> Attempts::find_input(JobId job, const std::string& path) {
  // A test's own build has the highest id, and its files replace those of the builds that it needs.
  static const std::string sql = formatted(R"({} SELECT path, sha256, size, executable
      FROM needed CROSS JOIN jobs USING (id) CROSS JOIN artifacts USING (attempt_id)
      WHERE path = ?2 ORDER BY jobs.id DESC)",
                                           with_needed_builds);
  return database_.query(sql, job, path).first(read_artifact);
}

bool Attempts::has_input(JobId job, const Digest& digest) {
  static const std::string sql = formatted(R"({}
      SELECT 1 FROM jobs JOIN runs ON runs.id = run_id WHERE jobs.id = ?1 AND source_sha256 = ?2
      UNION ALL
      SELECT 1 FROM needed CROSS JOIN jobs USING (id) CROSS JOIN artifacts USING (attempt_id) WHERE sha256 = ?2)",
                                           with_needed_builds);
  return database_.query(sql, job, digest.text()).next();
}

void Attempts::add_file(AttemptId id, const Digest& digest) {
  database_.execute(R"(INSERT OR IGNORE INTO attempt_files (attempt_id, sha256)
                       SELECT id, ? FROM attempts WHERE id = ? AND state = 'running')",
                    digest.text(), id);
}

bool Attempts::has_file(AttemptId id, const Digest& digest) {
  return database_.query("SELECT 1 FROM attempt_files WHERE attempt_id = ? AND sha256 = ?", id, digest.text())
      .next();
}

std::int64_t Attempts::log_size(AttemptId id) {
  return database_.query("SELECT max(end_offset) FROM log_chunks WHERE attempt_id = ?", id)
      .first(&Query::integer)
      .value_or(0);
}

void Attempts::append_log(AttemptId id, std::string_view bytes) {
  database_.insert("INSERT INTO log_chunks (attempt_id, end_offset, bytes) VALUES (?, ?, ?)", id,
                   log_size(id) + std::ssize(bytes), Blob{bytes});
}

std::string Attempts::read_log(AttemptId id, std::int64_t offset) {
  Query rows = database_.query(
      "SELECT end_offset, bytes FROM log_chunks WHERE attempt_id = ? AND end_offset > ? ORDER BY end_offset",
      id, offset);
  std::string log;
  while (log.size() < chunk_bytes && rows.next()) {
    const std::int64_t end_offset = rows.integer();
    const std::string bytes = rows.text();
    // The first row may begin before `offset`, in which case only its tail is needed.
    const std::size_t needed_bytes = static_cast<std::size_t>(end_offset - offset) - log.size();
    log.append(bytes, bytes.size() - needed_bytes);
  }
  return log;
}

}  // namespace gpumatrix::server

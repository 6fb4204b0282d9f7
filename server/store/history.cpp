#include "server/store/history.hpp"

#include "core/text/format.hpp"
#include "server/store/test_cases.hpp"

namespace gpumatrix::server {
namespace {

constexpr int pages_per_vacuum_step = 128;
constexpr int jobs_per_erase_step = 200;

/// A subquery for the attempts that one erase step deletes: those of run ?1 whose job id is greater than ?2.
constexpr std::string_view attempts_to_erase =
    "(SELECT attempts.id FROM jobs JOIN attempts ON attempts.job_id = jobs.id WHERE run_id = ?1 AND jobs.id "
    "> ?2)";

std::int64_t pragma(Database& database, std::string_view name) {
  return database.query(formatted("PRAGMA {}", name)).first(&Query::integer).value_or(0);
}

Digest read_digest(Query& row) {
  return Digest::parse(row.text()).value_or(Digest());
}

}  // namespace

std::optional<FinishedRun> History::oldest() {
  return database_
      .query(R"(SELECT id, finished_at FROM runs WHERE finished_at IS NOT NULL AND released_at IS NULL
                ORDER BY finished_at LIMIT 1)")
      .first([](Query& row) { return FinishedRun{.id = row.integer(), .finished_at = row.time()}; });
}

std::vector<RunId> History::hidden_runs() {
  return database_.query("SELECT id FROM runs WHERE hidden ORDER BY id").all(&Query::integer);
}

ErasedPart History::erase_part(RunId id) {
  Transaction transaction(database_);
  // Delete the newest jobs first. A job has foreign keys to the older rows of the builds that it needs.
  const JobId last_kept = database_
                              .query("SELECT id FROM jobs WHERE run_id = ? ORDER BY id DESC LIMIT 1 OFFSET ?",
                                     id, jobs_per_erase_step)
                              .first(&Query::integer)
                              .value_or(0);
  database_.execute("UPDATE runs SET hidden = 1, idempotency_key = NULL WHERE id = ? AND NOT hidden", id);
  if (TestCases(database_).erase_results(id, last_kept)) {
    transaction.commit();
    return {};
  }
  ErasedPart part{.blobs = database_
                               .query(formatted(R"(SELECT source_sha256 FROM runs
                                                   WHERE id = ?1 AND ?2 = 0 AND source_sha256 IS NOT NULL
                                                   UNION SELECT sha256 FROM artifacts WHERE attempt_id IN {0}
                                                   UNION SELECT sha256 FROM inventories WHERE attempt_id IN {0})",
                                                attempts_to_erase),
                                      id, last_kept)
                               .all(read_digest),
                  .was_last = last_kept == 0};
  for (const char* table : {"artifacts", "attempt_files", "audits", "inventories", "launched_kernels",
                            "log_chunks", "reusable_builds", "test_reports"}) {
    database_.execute(formatted("DELETE FROM {} WHERE attempt_id IN {}", table, attempts_to_erase), id,
                      last_kept);
  }
  database_.execute(formatted("DELETE FROM attempts WHERE id IN {}", attempts_to_erase), id, last_kept);
  for (const char* table : {"job_inputs", "shard_plans"}) {
    database_.execute(
        formatted("DELETE FROM {} WHERE job_id IN (SELECT id FROM jobs WHERE run_id = ? AND id > ?)", table),
        id, last_kept);
  }
  database_.execute("DELETE FROM jobs WHERE run_id = ? AND id > ?", id, last_kept);
  if (part.was_last) {
    database_.execute("DELETE FROM spec_fields WHERE run_id = ?", id);
    database_.execute("DELETE FROM runs WHERE id = ?", id);
  }
  transaction.commit();
  return part;
}

void History::vacuum_step() {
  if (free_page_bytes() > 0 && pragma(database_, "auto_vacuum") != 0) {
    database_.run_script(
        formatted("PRAGMA incremental_vacuum({}); PRAGMA wal_checkpoint(PASSIVE)", pages_per_vacuum_step));
  }
}

bool History::references_blob(const Digest& digest) {
  return database_
      .query(
          R"(SELECT 1 FROM runs WHERE source_sha256 = ?1 UNION ALL SELECT 1 FROM artifacts WHERE sha256 = ?1
                UNION ALL SELECT 1 FROM inventories WHERE sha256 = ?1)",
          digest.text())
      .next();
}

std::vector<Digest> History::all_blobs() {
  return database_
      .query(
          R"(SELECT source_sha256 FROM runs WHERE source_sha256 IS NOT NULL
                UNION SELECT sha256 FROM artifacts UNION SELECT sha256 FROM inventories)")
      .all(read_digest);
}

std::int64_t History::database_bytes() {
  return pragma(database_, "page_count") * pragma(database_, "page_size") - free_page_bytes();
}

std::int64_t History::free_page_bytes() {
  return pragma(database_, "freelist_count") * pragma(database_, "page_size");
}

}  // namespace gpumatrix::server

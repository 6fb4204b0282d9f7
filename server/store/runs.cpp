#include "server/store/runs.hpp"

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

std::string select_runs(std::string_view condition) {
  return formatted(
      R"(SELECT id, project, verdict, narrowed, tiers, source_sha256, git_url, git_ref, git_commit,
                             matrix_name, matrix_revision, created_at, finished_at, branch, priority, fail_fast,
                             repository, is_strict, matrix_path, dirty, pipeline_id, base_branch, git_tag, env,
                             released_at, untrusted, ready, coalesce(caveats, '[]')
                      FROM runs WHERE NOT hidden AND {})",
      condition);
}

/// Returns an SQL condition that is true if the JSON array `tiers` contains every name in the JSON array
/// `wanted`. The comparison is case-insensitive.
std::string has_all_tiers(std::string_view tiers, std::string_view wanted) {
  return formatted(
      "NOT EXISTS (SELECT lower(value) FROM json_each({}) EXCEPT SELECT lower(value) FROM json_each({}))",
      wanted, tiers);
}

RunSummary read_run(Query& row) {
  return {.id = row.integer(),
          .project = row.text(),
          .verdict = row.nullable(&Query::enumerator<Verdict>),
          .narrowed = decode_json<Strings>(row.text()),
          .tiers = decode_json<Strings>(row.text()),
          .source = Source{.sha256 = Digest::parse(row.text()),
                           .git = row.text(),
                           .ref = row.text(),
                           .commit = row.text()},
          .matrix_name = row.text(),
          .matrix_revision = row.nullable(&Query::small_integer),
          .created_at = row.time(),
          .finished_at = row.nullable(&Query::time),
          .branch = row.text(),
          .priority = row.small_integer(),
          .fail_fast = row.integer() != 0,
          .repository = row.text(),
          .strict = row.integer() != 0,
          .matrix_path = row.text(),
          .dirty = row.integer() != 0,
          .pipeline_id = row.nullable(&Query::integer),
          .base_branch = row.text(),
          .tag = row.nullable(&Query::text),
          .env = decode_json<Environment>(row.text()),
          .released_at = row.nullable(&Query::time),
          .untrusted = row.integer() != 0,
          .ready = row.integer() != 0,
          .caveats = read_caveats(row)};
}

}  // namespace

RunId Runs::add_hidden(const NewRun& run, Time now) {
  const RunSummary& summary = run.summary;
  const Source& source = summary.source;
  return database_.insert(
      R"(INSERT INTO runs (project, narrowed, tiers, source_sha256, git_url, git_ref, git_commit, matrix_name,
                           matrix_revision, created_at, token_id, matrix_text, branch, priority, fail_fast,
                           repository, is_strict, must_test, matrix_path, dirty, pipeline_id, base_branch,
                           git_tag, env, untrusted, caveats, hidden)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '[]', 1))",
      summary.project, encode_json(summary.narrowed), encode_json(summary.tiers),
      source.sha256 ? std::optional(source.sha256->text()) : std::nullopt, source.git, source.ref,
      source.commit, summary.matrix_name, summary.matrix_revision, now, run.token, run.matrix_text,
      summary.branch, summary.priority, summary.fail_fast ? 1 : 0, summary.repository, summary.strict ? 1 : 0,
      run.must_test ? 1 : 0, summary.matrix_path, summary.dirty ? 1 : 0, summary.pipeline_id,
      summary.base_branch, summary.tag, encode_json(summary.env), summary.untrusted ? 1 : 0);
}

void Runs::publish(RunId id, const std::optional<std::string>& idempotency_key) {
  database_.execute("UPDATE runs SET hidden = 0, idempotency_key = ? WHERE id = ?", idempotency_key, id);
}

std::optional<RunId> Runs::find_by_key(const NewRun& run) {
  return database_
      .query("SELECT id FROM runs WHERE token_id = ? AND idempotency_key = ?", run.token, run.idempotency_key)
      .first(&Query::integer);
}

bool Runs::has_same_request(RunId id, const NewRun& run) {
  const RunSummary& summary = run.summary;
  const Source& source = summary.source;
  return database_
      .query(R"(SELECT 1 FROM runs
                WHERE id = ?1 AND matrix_text = ?2 AND narrowed = ?3 AND tiers = ?4
                  AND coalesce(source_sha256, '') = ?5 AND git_url = ?6 AND git_ref = ?7 AND ?8 IN ('', git_commit)
                  AND repository = ?9 AND branch = ?10 AND is_strict = ?11 AND env = ?12
                  AND (?13 IS NULL OR git_tag = ?13) AND untrusted = ?14)",
             id, run.matrix_text, encode_json(summary.narrowed), encode_json(summary.tiers),
             source.sha256 ? source.sha256->text() : "", source.git, source.ref, source.commit,
             summary.repository, summary.branch, summary.strict ? 1 : 0, encode_json(summary.env),
             summary.tag, summary.untrusted ? 1 : 0)
      .next();
}

std::vector<RunId> Runs::superseded_by(RunId id) {
  return database_
      .query(R"(SELECT old.id FROM runs AS new
                CROSS JOIN runs AS old INDEXED BY unfinished_runs
                  USING (project, branch, repository, git_url, matrix_name, matrix_path, dirty, narrowed, tiers, env,
                         untrusted)
                WHERE new.id = ? AND new.branch != '' AND old.id < new.id AND old.verdict IS NULL AND NOT old.hidden
                ORDER BY old.id)",
             id)
      .all(&Query::integer);
}

std::optional<RunSummary> Runs::find(RunId id) {
  return database_.query(select_runs("id = ?"), id).first(read_run);
}

std::optional<std::string> Runs::matrix_text(RunId id) {
  return database_.query("SELECT matrix_text FROM runs WHERE id = ? AND NOT hidden", id).first(&Query::text);
}

std::vector<RunSummary> Runs::list(const RunFilter& filter, RunId before, std::int64_t limit) {
  // Add only the conditions that the filter uses to the statement, so that SQLite can pick an index for them.
  std::string conditions;
  const auto require = [&](bool applies, std::string_view condition) {
    if (applies) {
      conditions += formatted("{} AND ", condition);
    }
  };
  require(!filter.project.empty(), "project = ?1");
  require(!filter.branch.empty(), "branch = ?2");
  require(!filter.verdict.empty(), "verdict IS nullif(?3, 'running')");
  // This range is a prefix match, since every hexadecimal digit sorts before 'g'.
  require(!filter.commit.empty(),
          "id IN (SELECT id FROM runs WHERE git_commit >= ?4 AND git_commit < ?4 || 'g')");
  require(!filter.tiers.empty(), has_all_tiers("runs.tiers", "?5"));
  // The artifacts of an attempt that a retry has replaced do not count, because the run did not test them.
  require(filter.artifact.has_value(),
          R"(id IN (SELECT run_id FROM artifacts CROSS JOIN attempts ON attempts.id = artifacts.attempt_id
                    CROSS JOIN jobs ON jobs.id = attempts.job_id AND jobs.attempt_id = attempts.id
                    WHERE sha256 = ?6 AND spec ->> 'kind' = 'build'))");
  require(filter.released, "released_at IS NOT NULL");
  require(!filter.reach.empty(), "project IN (SELECT value FROM json_each(?7))");
  return database_
      .query(select_runs(conditions + "id < ?8 ORDER BY id DESC LIMIT ?9"), filter.project, filter.branch,
             filter.verdict, filter.commit, encode_json(filter.tiers),
             filter.artifact.value_or(Digest()).text(), encode_json(filter.reach), before, limit)
      .all(read_run);
}

std::vector<RunSummary> Runs::list_on_same_commit(const RunSummary& run) {
  return database_
      .query(select_runs(
                 "git_commit = ? AND repository != '' AND repository = ? COLLATE NOCASE ORDER BY id DESC"),
             run.source.commit, run.repository)
      .all(read_run);
}

std::optional<RunSummary> Runs::find_base_run(const RunSummary& run) {
  static const std::string sql = select_runs(formatted(
      R"(project = ?1 AND branch = ?2 AND id < ?3 AND verdict != 'cancelled' AND narrowed = '[]'
         AND NOT untrusted AND matrix_name = ?4 AND matrix_path = ?5 AND dirty <= ?6 AND {} AND {}
         ORDER BY id DESC LIMIT 1)",
      has_all_tiers("runs.tiers", "?7"), has_all_tiers("?7", "runs.tiers")));
  const auto newest_on = [&](const std::string& branch) {
    const bool may_be_dirty = run.dirty && branch == run.branch;
    return database_
        .query(sql, run.project, branch, run.id, run.matrix_name, run.matrix_path, may_be_dirty ? 1 : 0,
               encode_json(run.tiers))
        .first(read_run);
  };
  if (!run.base_branch.empty()) {
    if (auto base = newest_on(run.base_branch)) {
      return base;
    }
  }
  return newest_on(run.branch);
}

std::vector<BranchView> Runs::branches(const BranchFilter& filter, RunId before, std::int64_t limit) {
  return database_
      .query(R"(SELECT project, branch, max(id) AS latest FROM runs INDEXED BY runs_by_branch
                WHERE ?1 IN ('', project) AND branch != '' AND instr(lower(branch), lower(?2)) > 0
                  AND id NOT IN (SELECT id FROM runs WHERE hidden)
                  AND (?5 = '[]' OR project IN (SELECT value FROM json_each(?5)))
                GROUP BY project, branch HAVING latest < ?3 ORDER BY latest DESC LIMIT ?4)",
             filter.project, filter.search, before, limit, encode_json(filter.reach))
      .all([](Query& row) {
        return BranchView{.project = row.text(), .branch = row.text(), .latest_run = row.integer()};
      });
}

Strings Runs::projects() {
  // Jump from each project to the next in the index, instead of reading every run.
  return database_
      .query(R"(WITH RECURSIVE names (name) AS (
                  SELECT min(project) FROM runs
                  UNION ALL
                  SELECT (SELECT min(project) FROM runs WHERE project > name) FROM names WHERE name IS NOT NULL)
                SELECT name FROM names WHERE name IS NOT NULL)")
      .all(&Query::text);
}

std::optional<RunOutcome> Runs::latest_outcome(const BadgeFilter& filter) {
  static const std::string sql = formatted(
      R"(SELECT id, coalesce(nullif(verdict, 'cancelled'), earlier_verdict) AS judged,
                iif(nullif(verdict, 'cancelled') IS NULL, earlier_ready, ready)
         FROM runs
         WHERE project = ?1 AND branch = ?2 AND narrowed = '[]' AND NOT dirty AND judged IS NOT NULL
           AND NOT hidden AND NOT untrusted
           AND (?3 = '' OR matrix_name = ?3 COLLATE NOCASE OR matrix_path = ?3) AND {}
         ORDER BY id DESC LIMIT 1)",
      has_all_tiers("runs.tiers", "?4"));
  std::map<RunId, RunOutcome> latest;
  for (const std::string& branch : filter.branches) {
    Query row = database_.query(sql, filter.project, branch, filter.matrix, encode_json(filter.tiers));
    if (row.next()) {
      const RunId id = row.integer();
      latest[id] = {.verdict = row.enumerator<Verdict>(), .ready = row.integer() != 0};
    }
  }
  return latest.empty() ? std::nullopt : std::optional(latest.rbegin()->second);
}

std::vector<RunId> Runs::unassessed() {
  return database_.query("SELECT id FROM runs WHERE caveats IS NULL ORDER BY id").all(&Query::integer);
}

bool Runs::must_test(RunId id) {
  return database_.query("SELECT 1 FROM runs WHERE id = ? AND must_test", id).next();
}

std::vector<RunId> Runs::unfinished() {
  return database_.query("SELECT id FROM runs WHERE verdict IS NULL AND NOT hidden ORDER BY id")
      .all(&Query::integer);
}

void Runs::pin_commit(RunId id, const CommitPin& pin) {
  database_.execute(R"(UPDATE runs SET git_commit = ?2, git_tag = coalesce(git_tag, ?3)
                       WHERE id = ?1 AND git_commit IN ('', ?2) AND (git_commit = '' OR git_tag IS NULL))",
                    id, pin.commit, pin.tag);
}

void Runs::set_released(RunId id, std::optional<Time> time) {
  database_.execute("UPDATE runs SET released_at = ? WHERE id = ?", time, id);
}

bool Runs::reopen(RunId id) {
  return database_.execute(R"(UPDATE runs SET verdict = NULL, finished_at = NULL, ready = 0, caveats = '[]',
                                earlier_ready = iif(verdict = 'cancelled', earlier_ready, ready),
                                earlier_verdict = coalesce(nullif(verdict, 'cancelled'), earlier_verdict)
                              WHERE id = ? AND verdict IS NOT NULL)",
                           id) > 0;
}

void Runs::end(RunId id, const RunOutcome& outcome, Time now) {
  database_.execute("UPDATE runs SET verdict = ?, ready = ?, caveats = ?, finished_at = ? WHERE id = ?",
                    outcome.verdict, outcome.ready ? 1 : 0, encode_json(outcome.caveats), now, id);
}

void Runs::set_caveats(RunId id, const std::vector<Caveat>& caveats) {
  database_.execute("UPDATE runs SET caveats = ? WHERE id = ?", encode_json(caveats), id);
}

}  // namespace gpumatrix::server

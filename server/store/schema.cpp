#include "server/store/schema.hpp"

#include <array>

#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

// Step N migrates schema N to N + 1, and `PRAGMA user_version` holds the number of steps applied. Never
// change a step that has been released. Times are milliseconds since 1970, and JSON columns use
// core/protocol's types.
constexpr std::array migrations{R"sql(
CREATE TABLE tokens (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  name       TEXT NOT NULL,
  role       TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  revoked_at INTEGER,
  sha256     TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE matrices (
  name       TEXT NOT NULL COLLATE NOCASE,
  revision   INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  text       TEXT NOT NULL,
  PRIMARY KEY (name, revision)
) STRICT;

CREATE TABLE runs (
  id              INTEGER PRIMARY KEY AUTOINCREMENT,
  project         TEXT NOT NULL,
  verdict         TEXT,
  narrowed        TEXT NOT NULL,  -- JSON
  tiers           TEXT NOT NULL,  -- JSON
  source_sha256   TEXT,
  git_url         TEXT NOT NULL,
  git_ref         TEXT NOT NULL,
  git_commit      TEXT NOT NULL,
  matrix_name     TEXT NOT NULL,
  matrix_revision INTEGER,
  created_at      INTEGER NOT NULL,
  finished_at     INTEGER,
  token_id        INTEGER NOT NULL REFERENCES tokens,
  idempotency_key TEXT,
  matrix_text     TEXT NOT NULL,
  UNIQUE (token_id, idempotency_key)
) STRICT;
CREATE INDEX runs_by_project ON runs (project, id);
CREATE INDEX unfinished_runs ON runs (id) WHERE verdict IS NULL;

CREATE TABLE jobs (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  run_id      INTEGER NOT NULL REFERENCES runs,
  build_id    INTEGER REFERENCES jobs,
  state       TEXT NOT NULL DEFAULT 'queued',
  reason      TEXT NOT NULL DEFAULT '',
  detail      TEXT NOT NULL DEFAULT '',
  attempt_id  INTEGER,            -- the attempt that its state comes from
  setbacks    INTEGER NOT NULL DEFAULT 0,
  queued_at   INTEGER,
  finished_at INTEGER,
  spec        TEXT NOT NULL       -- JSON
) STRICT;
CREATE INDEX jobs_by_run ON jobs (run_id);

CREATE TABLE attempts (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  job_id      INTEGER NOT NULL REFERENCES jobs,
  worker_id   TEXT NOT NULL,
  worker_name TEXT NOT NULL,
  gpus        TEXT NOT NULL,      -- JSON
  state       TEXT NOT NULL DEFAULT 'running',
  reason      TEXT NOT NULL DEFAULT '',
  detail      TEXT NOT NULL DEFAULT '',
  facts       TEXT,               -- JSON; null unless its worker reported a result
  started_at  INTEGER NOT NULL,
  finished_at INTEGER
) STRICT;
CREATE INDEX attempts_by_job ON attempts (job_id);

CREATE TABLE audits (
  attempt_id INTEGER PRIMARY KEY REFERENCES attempts,
  report     TEXT NOT NULL        -- JSON
) STRICT;

CREATE TABLE log_chunks (
  attempt_id INTEGER NOT NULL REFERENCES attempts,
  end_offset INTEGER NOT NULL,
  bytes      BLOB NOT NULL,
  PRIMARY KEY (attempt_id, end_offset)
) STRICT;

CREATE TABLE artifacts (
  attempt_id INTEGER NOT NULL REFERENCES attempts,
  path       TEXT NOT NULL,
  sha256     TEXT NOT NULL,
  size       INTEGER NOT NULL,
  executable INTEGER NOT NULL,
  PRIMARY KEY (attempt_id, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX artifacts_by_hash ON artifacts (sha256, attempt_id);
)sql",
                                R"sql(
ALTER TABLE runs ADD COLUMN branch TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN fail_fast INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_by_branch ON runs (project, branch, id);
CREATE INDEX runs_by_verdict ON runs (verdict, id);
CREATE INDEX runs_by_source ON runs (source_sha256);
CREATE INDEX runs_by_end ON runs (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX jobs_by_build ON jobs (build_id);

CREATE TABLE test_reports (
  attempt_id INTEGER PRIMARY KEY REFERENCES attempts,
  cases      TEXT NOT NULL        -- JSON
) STRICT;

CREATE TABLE drained_workers (
  name TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
)sql",
                                R"sql(
ALTER TABLE runs ADD COLUMN repository TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_by_commit ON runs (git_commit) WHERE repository != '';

CREATE TABLE outbox (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  destination TEXT NOT NULL,
  subject     TEXT NOT NULL,
  path        TEXT NOT NULL,
  body        TEXT NOT NULL,
  tries       INTEGER NOT NULL DEFAULT 0,
  created_at  INTEGER NOT NULL,
  due_at      INTEGER NOT NULL,
  UNIQUE (destination, subject)
) STRICT;

CREATE TABLE outbox_pauses (
  destination TEXT PRIMARY KEY,
  until       INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
)sql",
                                R"sql(
CREATE TABLE farm (
  id TEXT NOT NULL
) STRICT;
INSERT INTO farm (id) VALUES (hex(randomblob(16)));

CREATE TABLE launches (
  name      TEXT NOT NULL UNIQUE,
  pool      TEXT NOT NULL,
  state     TEXT NOT NULL,
  token_id  INTEGER NOT NULL,
  worker_id TEXT NOT NULL
) STRICT;
)sql",
                                R"sql(
CREATE TABLE reusable_builds (
  attempt_id INTEGER PRIMARY KEY REFERENCES attempts,
  project    TEXT NOT NULL,
  key        TEXT NOT NULL,
  UNIQUE (key, project)
) STRICT;

CREATE TABLE build_times (
  project TEXT NOT NULL,
  entry   TEXT NOT NULL,
  time    INTEGER NOT NULL,
  PRIMARY KEY (project, entry)
) STRICT, WITHOUT ROWID;
)sql",
                                R"sql(
ALTER TABLE runs ADD COLUMN earlier_verdict TEXT;  -- before a retry; never 'cancelled'
)sql",
                                R"sql(
ALTER TABLE runs ADD COLUMN is_strict INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN must_test INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN matrix_path TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN dirty INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN ready INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN earlier_ready INTEGER NOT NULL DEFAULT 0;  -- goes with earlier_verdict
ALTER TABLE runs ADD COLUMN caveats TEXT;  -- JSON; null until the server has assessed a run from schema 6
CREATE INDEX unassessed_runs ON runs (id) WHERE caveats IS NULL;

ALTER TABLE jobs ADD COLUMN excused INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN required INTEGER NOT NULL DEFAULT 1;
ALTER TABLE jobs ADD COLUMN tested INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN caveats TEXT NOT NULL DEFAULT '[]';  -- JSON

CREATE TABLE launched_kernels (
  attempt_id INTEGER NOT NULL REFERENCES attempts,
  position   INTEGER NOT NULL,  -- from 0, the most often launched first
  name       TEXT NOT NULL,
  demangled  TEXT NOT NULL,
  launches   INTEGER NOT NULL,
  PRIMARY KEY (attempt_id, position)
) STRICT;
)sql",
                                R"sql(
ALTER TABLE runs ADD COLUMN pipeline_id INTEGER;
ALTER TABLE runs ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0;  -- while it is stored or deleted in steps
CREATE INDEX hidden_runs ON runs (id) WHERE hidden;
DROP INDEX runs_by_commit;
CREATE INDEX runs_by_commit ON runs (git_commit);

-- The long fields of job specs, each stored once for its run.
CREATE TABLE spec_fields (
  run_id INTEGER NOT NULL REFERENCES runs,
  number INTEGER NOT NULL,
  name   TEXT NOT NULL,
  value  TEXT NOT NULL,           -- JSON
  PRIMARY KEY (run_id, number)
) STRICT;
ALTER TABLE jobs ADD COLUMN shared_fields TEXT NOT NULL DEFAULT '[]';  -- JSON: the numbers of those that spec lacks

-- The files that a live attempt has uploaded, or has been offered for reuse.
CREATE TABLE attempt_files (
  attempt_id INTEGER NOT NULL REFERENCES attempts,
  sha256     TEXT NOT NULL,
  PRIMARY KEY (attempt_id, sha256)
) STRICT, WITHOUT ROWID;
)sql",
                                R"sql(
ALTER TABLE runs ADD COLUMN base_branch TEXT NOT NULL DEFAULT '';
ALTER TABLE matrices ADD COLUMN author TEXT NOT NULL DEFAULT '';
)sql",
                                R"sql(
-- The edges of a run's graph. A job needs the artifacts of its inputs, which are builds with lower ids.
CREATE TABLE job_inputs (
  job_id   INTEGER NOT NULL REFERENCES jobs,
  input_id INTEGER NOT NULL REFERENCES jobs,
  PRIMARY KEY (job_id, input_id)
) STRICT, WITHOUT ROWID;
INSERT INTO job_inputs SELECT id, build_id FROM jobs WHERE build_id IS NOT NULL;
CREATE INDEX job_inputs_by_input ON job_inputs (input_id);
ALTER TABLE runs ADD COLUMN git_tag TEXT;  -- null until it is known whether the commit has a tag
ALTER TABLE runs ADD COLUMN env TEXT NOT NULL DEFAULT '{}';  -- JSON
ALTER TABLE runs ADD COLUMN released_at INTEGER;
DROP INDEX runs_by_end;
CREATE INDEX deletable_runs ON runs (finished_at) WHERE finished_at IS NOT NULL AND released_at IS NULL;
)sql",
                                R"sql(
-- The blob that lists the kernels of a build's artifacts.
CREATE TABLE inventories (
  attempt_id INTEGER PRIMARY KEY REFERENCES attempts,
  sha256     TEXT NOT NULL
) STRICT;
CREATE INDEX inventories_by_hash ON inventories (sha256);
)sql",
                                R"sql(
ALTER TABLE jobs ADD COLUMN retries INTEGER NOT NULL DEFAULT 0;  -- how often its `retries` key has run it again

-- How the cases of a test are divided. The row belongs to the test's first shard.
CREATE TABLE shard_plans (
  job_id INTEGER PRIMARY KEY REFERENCES jobs,
  plan   TEXT NOT NULL            -- JSON
) STRICT;

-- One test of one entry on one pool, across runs.
CREATE TABLE test_series (
  id       INTEGER PRIMARY KEY,
  project  TEXT NOT NULL,
  entry    TEXT NOT NULL,
  pool     TEXT NOT NULL,
  test     TEXT NOT NULL,
  runs     INTEGER NOT NULL DEFAULT 0,  -- how many runs have reported cases
  last_run INTEGER NOT NULL DEFAULT 0,
  UNIQUE (project, entry, pool, test)
) STRICT;

-- A summary of each case's results, so that no query about the history has to read the results themselves.
CREATE TABLE test_cases (
  id            INTEGER PRIMARY KEY,
  series_id     INTEGER NOT NULL REFERENCES test_series,
  suite         TEXT NOT NULL,
  name          TEXT NOT NULL,
  project       TEXT NOT NULL,
  results       INTEGER NOT NULL DEFAULT 0,  -- the number of its rows in case_results
  time          INTEGER NOT NULL DEFAULT 0,
  recent        TEXT NOT NULL DEFAULT '',
  flakes        INTEGER NOT NULL DEFAULT 0,
  failed_source TEXT NOT NULL DEFAULT '',
  last_seen     INTEGER NOT NULL DEFAULT 0,  -- the `runs` of its series at its latest result
  last_job      INTEGER NOT NULL DEFAULT 0,
  UNIQUE (series_id, suite, name)
) STRICT;
CREATE INDEX slowest_cases ON test_cases (project, time DESC);
CREATE INDEX flakiest_cases ON test_cases (project, flakes DESC) WHERE flakes > 0;
CREATE INDEX slowest_cases_of_all ON test_cases (time DESC);
CREATE INDEX flakiest_cases_of_all ON test_cases (flakes DESC) WHERE flakes > 0;

-- This replaces test_reports, whose rows the server moves here when it starts. case_id has no index, and
-- therefore no foreign key, because each result would then change a different page of that index.
CREATE TABLE case_results (
  attempt_id   INTEGER NOT NULL REFERENCES attempts,
  case_id      INTEGER NOT NULL,
  position     INTEGER NOT NULL,
  outcome      TEXT NOT NULL,
  time         INTEGER NOT NULL,
  carried_over INTEGER NOT NULL,
  message      TEXT NOT NULL,
  PRIMARY KEY (attempt_id, case_id, position)
) STRICT, WITHOUT ROWID;
)sql",
                                R"sql(
ALTER TABLE tokens ADD COLUMN projects TEXT NOT NULL DEFAULT '[]';  -- JSON; empty for all projects
ALTER TABLE tokens ADD COLUMN expires_at INTEGER;
ALTER TABLE matrices ADD COLUMN project TEXT;  -- null until the server has read a revision from an older schema

-- The sources that project tokens have recently uploaded, and may therefore use.
CREATE TABLE source_uploads (
  token_id    INTEGER NOT NULL,
  sha256      TEXT NOT NULL,
  uploaded_at INTEGER NOT NULL,
  PRIMARY KEY (token_id, sha256)
) STRICT, WITHOUT ROWID;

-- Who changed what. These rows outlive the runs that they name.
CREATE TABLE actions (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  time     INTEGER NOT NULL,
  token_id INTEGER,
  actor    TEXT NOT NULL,
  kind     TEXT NOT NULL,
  subject  TEXT NOT NULL,
  project  TEXT NOT NULL
) STRICT;
CREATE INDEX actions_by_subject ON actions (subject, id);
CREATE INDEX actions_by_project ON actions (project, id);
CREATE INDEX actions_by_actor ON actions (actor, id);
INSERT INTO actions (time, token_id, actor, kind, subject, project)
  SELECT runs.created_at, token_id, iif(name = '', 'token ' || token_id, name), 'submit', 'run ' || runs.id, project
  FROM runs JOIN tokens ON tokens.id = token_id WHERE NOT hidden ORDER BY runs.id;
)sql",
                                R"sql(
ALTER TABLE tokens ADD COLUMN untrusted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN untrusted INTEGER NOT NULL DEFAULT 0;

-- The use of the farm on each day in UTC. These rows outlive the runs that they count.
CREATE TABLE usage (
  day        TEXT NOT NULL,
  project    TEXT NOT NULL,
  pool       TEXT NOT NULL,
  attempts   INTEGER NOT NULL,
  queue_time INTEGER NOT NULL,
  gpu_time   INTEGER NOT NULL,
  PRIMARY KEY (day, project, pool)
) STRICT, WITHOUT ROWID;

-- The running attempts on each GPU, and the time up to which `usage` includes them.
CREATE TABLE gpu_holders (
  gpu           TEXT NOT NULL,
  attempt_id    INTEGER NOT NULL,
  project       TEXT NOT NULL,
  pool          TEXT NOT NULL,
  counted_until INTEGER NOT NULL,
  PRIMARY KEY (gpu, attempt_id)
) STRICT, WITHOUT ROWID;
)sql"};

std::size_t query_count(Database& database, std::string_view sql) {
  return static_cast<std::size_t>(database.query(sql).first(&Query::integer).value_or(0));
}

}  // namespace

void migrate(Database& database) {
  Transaction transaction(database);
  const std::size_t version = query_count(database, "PRAGMA user_version");
  if (version > migrations.size()) {
    throw DatabaseError(formatted(
        "the database has schema version {}, but this gpumatrix supports at most {}; update gpumatrix",
        version, migrations.size()));
  }
  if (version == 0 && query_count(database, "SELECT count(*) FROM sqlite_schema") > 0) {
    throw DatabaseError("the database in the data folder was not created by gpumatrix");
  }
  for (std::size_t step = version; step < migrations.size(); ++step) {
    database.run_script(formatted("{} PRAGMA user_version = {};", migrations.at(step), step + 1));
  }
  transaction.commit();
}

}  // namespace gpumatrix::server

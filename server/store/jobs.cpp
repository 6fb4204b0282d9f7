#include "server/store/jobs.hpp"

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "server/store/job_graph.hpp"

namespace gpumatrix::server {
namespace {

/// The cache of parsed specs is cleared once its keys exceed this size.
constexpr std::size_t max_spec_cache_bytes = 1'000'000;

/// Returns an SQL expression for a job's spec as JSON. It merges the `spec` column with the job's long fields
/// from the `spec_fields` table, using only the fields that meet the SQL `condition`.
/// json_patch() drops null members, which is harmless because decode_json() treats null as absent.
std::string spec_column(std::string_view condition) {
  return formatted(R"(iif(shared_fields = '[]', spec, json_patch(spec, (
                        SELECT json_group_object(name, json(field.value))
                        FROM json_each(shared_fields) AS reference
                        CROSS JOIN spec_fields AS field
                        WHERE field.run_id = jobs.run_id AND number = reference.value AND {}))))",
                   condition);
}

std::string select_jobs(std::string_view condition) {
  static const std::string columns =
      R"(id, run_id, build_id, (SELECT group_concat(input_id) FROM job_inputs WHERE job_id = jobs.id),
         state, reason, detail, attempt_id, setbacks, retries, queued_at, finished_at,
         excused, required, tested, caveats, )" +
      spec_column("name NOT IN ('script', 'env')");
  return formatted("SELECT {} FROM jobs WHERE {}", columns, condition);
}

/// Reads a column that holds a comma-separated list of job ids.
std::vector<JobId> read_ids(Query& row) {
  std::vector<JobId> ids;
  for (const std::string& id : split(row.text(), ",")) {
    ids.push_back(parse_natural(id).value_or(0));
  }
  std::ranges::sort(ids);
  return ids;
}

JobAssessment read_assessment(Query& row) {
  return {.excused = row.integer() != 0,
          .required = row.integer() != 0,
          .tested = row.integer() != 0,
          .caveats = read_caveats(row)};
}

}  // namespace

std::vector<Caveat> read_caveats(Query& row) {
  // Most jobs have no caveats, and starting the parser for each job would slow down the view of a large run.
  const std::string json = row.text();
  return json == "[]" ? std::vector<Caveat>() : decode_json<std::vector<Caveat>>(json);
}

JobRecord Jobs::read_job(Query& row) {
  JobRecord job{
      .id = row.integer(),
      .run = row.integer(),
      .build = row.nullable(&Query::integer),
      .inputs = read_ids(row),
      .status = Status{.state = row.enumerator<JobState>(), .reason = row.text(), .detail = row.text()},
      .attempt = row.nullable(&Query::integer),
      .infrastructure_failures = row.small_integer(),
      .retries = row.small_integer(),
      .queued_at = row.nullable(&Query::time),
      .finished_at = row.nullable(&Query::time),
      .assessment = read_assessment(row)};
  const std::string json = row.text();
  if (const auto known = spec_cache_.find(json); known != spec_cache_.end()) {
    job.spec = known->second;
    return job;
  }
  job.spec = decode_json<JobSpec>(json);
  // The query leaves out only a long `script` or `env`, since short ones are part of the `spec` column. Clear
  // the short ones too, so that no caller comes to rely on them.
  job.spec.script = {};
  job.spec.env.clear();
  if (spec_cache_bytes_ > max_spec_cache_bytes) {
    spec_cache_.clear();
    spec_cache_bytes_ = 0;
  }
  spec_cache_.emplace(json, job.spec);
  spec_cache_bytes_ += json.size();
  return job;
}

void Jobs::add(RunId run, std::span<const JobRow> rows, std::vector<JobId>& ids) {
  for (const JobRow& row : rows) {
    for (const SharedField& field : row.new_fields) {
      database_.insert("INSERT INTO spec_fields (run_id, number, name, value) VALUES (?, ?, ?, ?)", run,
                       field.number, field.name, field.value);
    }
    const auto build = row.tests_build ? std::optional(ids.at(row.inputs.at(0))) : std::nullopt;
    const JobId id =
        database_.insert("INSERT INTO jobs (run_id, build_id, spec, shared_fields) VALUES (?, ?, ?, ?)", run,
                         build, row.spec, row.shared_numbers);
    for (const std::size_t input : row.inputs) {
      database_.execute("INSERT INTO job_inputs (job_id, input_id) VALUES (?, ?)", id, ids.at(input));
    }
    if (!row.shard_plan.empty()) {
      database_.execute("INSERT INTO shard_plans (job_id, plan) VALUES (?, ?)", id, row.shard_plan);
    }
    ids.push_back(id);
  }
}

std::optional<JobRecord> Jobs::find(JobId id) {
  static const std::string sql =
      select_jobs("id = ? AND NOT (SELECT hidden FROM runs WHERE runs.id = run_id)");
  return database_.query(sql, id).first([&](Query& row) { return read_job(row); });
}

std::optional<JobRecord> Jobs::find_build(RunId run, const std::string& entry) {
  static const std::string sql = select_jobs(
      formatted("run_id = ? AND build_id IS NULL AND spec ->> 'kind' = 'build' AND {} ->> 'entry' = ?",
                spec_column("name = 'entry'")));
  return database_.query(sql, run, entry).first([&](Query& row) { return read_job(row); });
}

std::vector<JobRecord> Jobs::all_dependents(JobId id) {
  static const std::string sql = select_jobs(R"(id IN (
      WITH RECURSIVE dependents(id) AS (
        SELECT job_id FROM job_inputs WHERE input_id = ?
        UNION SELECT job_id FROM job_inputs JOIN dependents ON input_id = dependents.id)
      SELECT id FROM dependents) ORDER BY id)");
  return database_.query(sql, id).all([&](Query& row) { return read_job(row); });
}

JobId Jobs::first_shard_of(const JobRecord& job) {
  // The shards are consecutive within their run, but jobs of other runs may have ids between theirs.
  return database_
      .query("SELECT id FROM jobs WHERE run_id = ? AND id <= ? ORDER BY id DESC LIMIT 1 OFFSET ?", job.run,
             job.id, job.spec.cell.shard)
      .first(&Query::integer)
      .value_or(job.id);
}

std::vector<JobRecord> Jobs::shards_of(const JobRecord& job) {
  static const std::string sql = select_jobs("run_id = ? AND id >= ? ORDER BY id LIMIT ?");
  return database_.query(sql, job.run, first_shard_of(job), job.spec.cell.shards).all([&](Query& row) {
    return read_job(row);
  });
}

ShardPlan Jobs::shard_plan(const JobRecord& job) {
  return decode_json<ShardPlan>(
      database_.query("SELECT plan FROM shard_plans WHERE job_id = ?", first_shard_of(job))
          .first(&Query::text)
          .value_or("[]"));
}

JobSpec Jobs::full_spec(JobId id) {
  static const std::string sql = formatted("SELECT {} FROM jobs WHERE id = ?", spec_column("TRUE"));
  return decode_json<JobSpec>(database_.query(sql, id).first(&Query::text).value_or(""));
}

std::vector<JobRecord> Jobs::page(RunId run, JobId after, std::size_t count) {
  std::vector<JobRecord> jobs;
  Query rows = database_.query(select_jobs("run_id = ? AND id > ? ORDER BY id"), run, after);
  while (rows.next()) {
    JobRecord job = read_job(rows);
    if (jobs.size() >= count && !job.build) {
      break;
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

std::vector<JobRecord> Jobs::batch(RunId run, JobId after, std::size_t count) {
  std::vector<JobRecord> jobs;
  JobId last_dependent = 0;
  Query rows = database_.query(select_jobs("run_id = ? AND id > ? ORDER BY id"), run, after);
  while (rows.next()) {
    JobRecord job = read_job(rows);
    if (jobs.size() >= count && job.id > last_dependent) {
      break;
    }
    if (job.spec.kind == JobKind::build) {
      const auto last = database_.query("SELECT max(job_id) FROM job_inputs WHERE input_id = ?", job.id)
                            .first(&Query::integer);
      last_dependent = std::max(last_dependent, last.value_or(0));
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

std::vector<JobRecord> Jobs::all_inputs(JobId id) {
  static const std::string sql =
      formatted("{} {}", with_needed_builds, select_jobs("id IN needed ORDER BY id"));
  return database_.query(sql, id).all([&](Query& row) { return read_job(row); });
}

void Jobs::visit_pages(RunId run, const std::function<void(const std::vector<JobRecord>&)>& visit,
                       std::size_t count) {
  for (auto jobs = page(run, 0, count); !jobs.empty(); jobs = page(run, jobs.back().id, count)) {
    visit(jobs);
  }
}

void Jobs::visit(RunId run, const std::function<void(const JobRecord&)>& visit) {
  visit_pages(run, [&](const std::vector<JobRecord>& jobs) { std::ranges::for_each(jobs, visit); });
}

void Jobs::visit_assessments(RunId run, const std::function<void(JobState, const JobAssessment&)>& visit) {
  Query rows = database_.query(
      "SELECT state, excused, required, tested, caveats FROM jobs WHERE run_id = ? ORDER BY id", run);
  while (rows.next()) {
    const auto state = rows.enumerator<JobState>();
    visit(state, read_assessment(rows));
  }
}

void Jobs::record(const JobQueued& decision, Time now) {
  database_.execute(
      R"(UPDATE jobs SET state = 'queued', detail = '', attempt_id = NULL, setbacks = ?, retries = ?,
                                       queued_at = ? WHERE id = ?)",
      decision.infrastructure_failures, decision.retries, now, decision.job);
}

void Jobs::record(const AttemptStarted& decision) {
  database_.execute("UPDATE jobs SET state = 'running', attempt_id = ? WHERE id = ?", decision.lease.attempt,
                    decision.job);
}

void Jobs::set_detail(JobId id, const std::string& detail) {
  database_.execute("UPDATE jobs SET detail = ? WHERE id = ? AND state = 'running'", detail, id);
}

void Jobs::end(JobId id, const Status& status, const JobAssessment& assessment, Time now) {
  database_.execute(R"(UPDATE jobs SET state = ?, reason = ?, detail = ?, finished_at = ?,
                                       excused = ?, required = ?, tested = ?, caveats = ?
                       WHERE id = ?)",
                    status.state, status.reason, status.detail, now, assessment.excused ? 1 : 0,
                    assessment.required ? 1 : 0, assessment.tested ? 1 : 0, encode_json(assessment.caveats),
                    id);
}

void Jobs::reopen(JobId id) {
  database_.execute(
      R"(UPDATE jobs SET state = 'queued', reason = '', detail = '', attempt_id = NULL, setbacks = 0,
                                       retries = 0, queued_at = NULL, finished_at = NULL,
                                       excused = 0, required = 1, tested = 0, caveats = '[]'
                       WHERE id = ?)",
      id);
}

void Jobs::set_assessment(JobId id, const JobAssessment& assessment) {
  database_.execute("UPDATE jobs SET excused = ?, required = ?, tested = ?, caveats = ? WHERE id = ?",
                    assessment.excused ? 1 : 0, assessment.required ? 1 : 0, assessment.tested ? 1 : 0,
                    encode_json(assessment.caveats), id);
}

}  // namespace gpumatrix::server

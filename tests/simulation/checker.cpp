#include "tests/simulation/checker.hpp"

#include "core/text/format.hpp"
#include "tests/simulation/world.hpp"

namespace gpumatrix::simulation {
namespace {

using server::Query;

bool is_final(JobState state) {
  return state != JobState::queued && state != JobState::running;
}

/// True if the state is a result of the user's code, and not of the infrastructure.
bool is_pass_or_failure(JobState state) {
  return state == JobState::passed || state == JobState::failed;
}

/// Checks the limit on a project's GPUs, and that the usage counts every attempt and every GPU that is held.
void check_project_gpus(server::Database& database) {
  Query row = database.query(R"(SELECT count(DISTINCT iif(project = ?, gpu.value ->> 'uuid', NULL)), count(*),
                                       (SELECT count(*) FROM gpu_holders),
                                       (SELECT total(attempts) FROM usage) = (SELECT count(*) FROM attempts)
                                FROM attempts, json_each(attempts.gpus) AS gpu
                                JOIN jobs ON jobs.id = job_id JOIN runs ON runs.id = run_id
                                WHERE attempts.state = 'running')",
                             std::string_view(limited_project));
  row.next();
  require(row.integer() <= max_project_gpus, "a project holds more GPUs than it may");
  const std::int64_t held = row.integer();
  require(row.integer() == held, "the usage does not follow the GPUs that attempts hold");
  require(row.integer() != 0, "the usage has missed an attempt, or counted one twice");
}

}  // namespace

void require(bool condition, std::string_view message) {
  if (!condition) {
    throw Violation(std::string(message));
  }
}

std::string log_of(AttemptId attempt) {
  return formatted("attempt {0} starts\nattempt {0} ends\n", attempt);
}

void Checker::record_submission(RunId run, int key, const std::vector<JobSpec>& jobs,
                                server::Database& database) {
  const auto [known, is_new] = keys_.try_emplace(key, run);
  require(known->second == run, "one idempotency key made two runs");
  if (!is_new) {
    return;
  }
  const auto ids =
      database.query("SELECT id FROM jobs WHERE run_id = ? ORDER BY id", run).all(&Query::integer);
  require(ids.size() == jobs.size(), "a run does not have the jobs that were submitted");
  std::map<std::string, JobId> ids_by_key;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const JobSpec& spec = jobs[index];
    Job job{.run = run,
            .cpus = spec.resources.cpus,
            .may_fail = spec.allow_failure,
            .optional = spec.cell.optional,
            .has_runner = spec.cell.runner.has_value(),
            .share = spec.cell.share,
            .retries = spec.cell.retries};
    for (const std::string& needed : spec.needs) {
      job.inputs.push_back(ids_by_key.at(needed));
    }
    require(ids_by_key.emplace(spec.key(), ids[index]).second, "two jobs of a run have the same key");
    jobs_[ids[index]] = job;
  }
}

std::vector<std::pair<RunId, JobId>> Checker::submitted_jobs() const {
  std::vector<std::pair<RunId, JobId>> all;
  all.reserve(jobs_.size());
  for (const auto& [id, job] : jobs_) {
    all.emplace_back(job.run, id);
  }
  return all;
}

void Checker::record_execution(AttemptId attempt) {
  require(executed_.insert(attempt).second, "an attempt was run twice");
}

void Checker::record_acknowledgment(AttemptId attempt) {
  acknowledged_.insert(attempt);
  force_next_check();
}

void Checker::check(server::Database& database) {
  const std::int64_t changes = database.query("SELECT total_changes()").first(&Query::integer).value();
  if (changes != changes_) {
    changes_ = changes;
    read_attempts(database);
    read_jobs(database);
    read_runs(database);
  }
  retried_.clear();
}

void Checker::read_attempts(server::Database& database) {
  std::size_t count = 0;
  std::map<std::string, int> used_cpus;
  Query rows = database.query("SELECT id, job_id, state, worker_id, reason FROM attempts");
  while (rows.next()) {
    ++count;
    const AttemptId id = rows.integer();
    const Attempt now{.job = rows.integer(),
                      .state = rows.enumerator<JobState>(),
                      .worker = rows.text(),
                      .reason = rows.text()};
    if (now.state == JobState::running) {
      used_cpus[now.worker] += jobs_.at(now.job).cpus;
      require(used_cpus[now.worker] <= worker_cpus, "a worker's jobs have more CPUs than the worker");
    }
    const Attempt before = std::exchange(attempts_[id], now);
    require(!is_final(before.state) || before.state == now.state, "an attempt's result has changed");
    // The server fails the last shard of a test if any of them has dropped a case.
    const auto outcome = outcomes_.find(id);
    const bool matches_outcome = outcome != outcomes_.end() &&
                                 outcome->second == (now.reason == "cases" ? JobState::passed : now.state);
    require(matches_outcome || !is_pass_or_failure(now.state),
            "an attempt has a result that its worker did not get");
    require(matches_outcome || !acknowledged_.contains(id), "an acknowledged result was lost");
  }
  require(count == attempts_.size(), "an attempt was lost");
  check_shared_gpus(database);
  check_project_gpus(database);
}

bool Checker::must_run_alone(JobId job) const {
  return std::ranges::any_of(attempts_, [&](const auto& attempt) {
    return attempt.second.job == job && attempt.second.reason == "shared_gpu";
  });
}

void Checker::check_shared_gpus(server::Database& database) {
  Query rows = database.query(R"(SELECT group_concat(attempts.id), count(DISTINCT project)
                                 FROM attempts, json_each(attempts.gpus) AS gpu
                                 JOIN jobs ON jobs.id = job_id JOIN runs ON runs.id = run_id
                                 WHERE attempts.state = 'running' GROUP BY gpu.value ->> 'uuid' HAVING count(*) > 1)");
  while (rows.next()) {
    const Strings holders = split(rows.text(), ",");
    require(rows.integer() == 1, "a GPU has live attempts of two projects");
    for (const std::string& holder : holders) {
      const JobId job = attempts_.at(std::stoll(holder)).job;
      require(std::ssize(holders) <= jobs_.at(job).share,
              "a GPU has more live attempts than one of them allows");
      require(!must_run_alone(job), "a job that ran out of GPU memory shares a GPU again");
      shared_.insert(std::stoll(holder));
    }
  }
}

void Checker::read_jobs(server::Database& database) {
  std::size_t count = 0;
  Query rows = database.query(
      R"(SELECT jobs.id, state, reason, attempt_id, jobs.caveats LIKE '%flaky%', setbacks + retries
         FROM jobs JOIN runs ON runs.id = run_id WHERE NOT hidden ORDER BY jobs.id)");
  while (rows.next()) {
    ++count;
    const JobId id = rows.integer();
    require(jobs_.contains(id), "there is a job that nobody submitted");
    Job& job = jobs_.at(id);
    const Job before = job;
    job.state = rows.enumerator<JobState>();
    job.reason = rows.text();
    job.attempt = rows.integer();
    job.is_flaky = rows.integer() != 0;
    if (is_final(before.state) && std::tie(before.state, before.reason, before.attempt) !=
                                      std::tie(job.state, job.reason, job.attempt)) {
      require(retried_.contains(job.run) && !is_final(job.state), "a job's final result has changed");
      const auto is_open = [&](JobId input) { return !is_final(jobs_.at(input).state); };
      require(before.state != JobState::passed || retried_.at(job.run) == id ||
                  std::ranges::any_of(job.inputs, is_open),
              "a retry discarded a pass");
    }
    // A retry starts the count of attempts again. It can do so for a job that was still open, if the run was
    // being cancelled.
    if (const bool has_no_failures = rows.integer() == 0;
        retried_.contains(job.run) && !is_final(job.state) && has_no_failures) {
      job.retried_after = job.attempt != 0 ? job.attempt - 1 : std::ssize(attempts_);
    }
    check_job(id, job);
  }
  require(count == jobs_.size(), "an acknowledged job was lost");
}

void Checker::check_job(JobId id, const Job& job) const {
  int live = 0;
  int tries = 0;
  int retried_failures = 0;
  bool has_run = false;
  for (const auto& [attempt_id, attempt] : attempts_) {
    if (attempt.job != id || attempt_id <= job.retried_after) {
      continue;
    }
    has_run = true;
    if (attempt.state == JobState::failed && attempt_id != job.attempt && job.retries > 0) {
      ++retried_failures;
    } else if (attempt.reason != "shared_gpu") {
      ++tries;
      live += static_cast<int>(attempt.state == JobState::running);
      require(!is_pass_or_failure(attempt.state) || (attempt_id == job.attempt && attempt.state == job.state),
              "a passed or failed attempt did not end its job");
    }
  }
  require(retried_failures <= job.retries, "a failed job was retried too often");
  require(job.reason != "exit_code" || retried_failures == job.retries, "a job failed with retries left");
  require(job.state != JobState::passed || retried_failures == 0 || job.is_flaky,
          "a pass on a retry is not called flaky");
  require(live == static_cast<int>(job.state == JobState::running),
          "a job must have one live attempt while it is running, and none otherwise");
  require(tries <= policy.max_attempts, "a job was tried too often");
  require(job.state != JobState::errored || tries == policy.max_attempts,
          "a job errored before its last attempt");
  require(
      !is_pass_or_failure(job.state) || (job.attempt != 0 && attempts_.at(job.attempt).state == job.state),
      "a job has a result that no attempt gave");
  check_inputs(job, has_run);
}

void Checker::check_inputs(const Job& job, bool has_run) const {
  for (const JobId id : job.inputs) {
    const Job& input = jobs_.at(id);
    const bool has_artifacts = input.state == JobState::passed || input.reason == "audit";
    require(!has_run || has_artifacts, "a job ran without a build that it needs");
    require(job.attempt == 0 || job.attempt > input.attempt,
            "a job's result is older than a build that it needs");
    require(is_final(job.state) || !is_final(input.state) || has_artifacts,
            "a job waits for a build that left nothing");
  }
}

void Checker::read_runs(server::Database& database) {
  open_runs_ = 0;
  Query rows = database.query("SELECT id, verdict FROM runs WHERE NOT hidden");
  while (rows.next()) {
    const RunId run = rows.integer();
    const std::string verdict = rows.text();
    const std::string before = std::exchange(verdicts_[run], verdict);
    require(before.empty() || before == verdict || retried_.contains(run), "a verdict has changed");
    const auto is_open = [&](const auto& job) {
      return job.second.run == run && !is_final(job.second.state);
    };
    require(std::ranges::any_of(jobs_, is_open) == verdict.empty(),
            "a run and its jobs disagree on whether it has ended");
    open_runs_ += static_cast<int>(verdict.empty());
    if (verdict == "passed") {
      check_passed_run(run);
    }
  }
}

void Checker::check_passed_run(RunId run) const {
  for (const auto& [id, job] : jobs_) {
    const bool failed = job.state == JobState::failed || job.reason == "build_failed";
    const bool missing = job.state == JobState::not_run || job.state == JobState::errored;
    require(job.run != run || job.state == JobState::passed || (job.may_fail && failed) ||
                (job.optional && missing),
            "a run is green though a required job has not passed");
    require(job.run != run || job.may_fail || !job.has_runner || !dropped_a_case_.contains(job.attempt),
            "a run is green though a shard dropped a case");
  }
}

void Checker::check_logs(server::Database& database) const {
  server::Attempts stored(database);
  for (const auto& [id, attempt] : attempts_) {
    const std::string log = stored.read_log(id, 0);
    require(acknowledged_.contains(id) ? log == log_of(id) : log_of(id).starts_with(log),
            "a log has a gap or a repeat");
  }
}

void Checker::count_outcomes(std::map<std::string, int>& counts) const {
  for (const auto& [id, job] : jobs_) {
    ++counts[std::string(trim(formatted("job {} {}", name_of(job.state), job.reason)))];
    if (job.is_flaky && job.retries > 0) {
      ++counts["job passed on a retry"];
    }
    if (job.state == JobState::passed && must_run_alone(id)) {
      ++counts["job passed alone"];
    }
  }
  if (!shared_.empty()) {
    counts["attempt shared its GPU"] += static_cast<int>(shared_.size());
  }
  for (const auto& [run, verdict] : verdicts_) {
    ++counts["run " + verdict];
  }
}

}  // namespace gpumatrix::simulation

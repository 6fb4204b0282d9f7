#include "server/farm/suites.hpp"

#include <set>

#include "core/log/log.hpp"
#include "core/protocol/json.hpp"
#include "server/farm/request_error.hpp"
#include "server/farm/shards.hpp"
#include "server/farm/verdict.hpp"

namespace gpumatrix::server {
namespace {

/// Only this many of a test's slowest cases are planned. The shards take the others in turn.
constexpr std::int64_t max_planned_cases = 100'000;
constexpr int reports_per_migration_step = 200;

std::optional<AttemptView> last_failure(const std::vector<AttemptRecord>& attempts) {
  for (const AttemptRecord& attempt : std::views::reverse(attempts)) {
    if (attempt.view.state == JobState::failed) {
      return attempt.view;
    }
  }
  return std::nullopt;
}

/// Adds the kernel launches of an earlier attempt to the result of a retry that ran only some of the cases.
void carry_over_launches(AttemptResult& result, const AttemptView& earlier, Tables& tables) {
  if (!earlier.gpu_work || !result.gpu_work) {
    result.gpu_work.reset();
    return;
  }
  std::set<std::string> names;
  std::ranges::transform(result.kernels, std::inserter(names, names.end()), &LaunchedKernel::name);
  result.has_unnamed_kernels = result.has_unnamed_kernels || earlier.has_unnamed_kernels;
  for (const LaunchedKernel& kernel : tables.attempts.kernels(earlier.id, 0, max_traced_kernels)) {
    if (result.kernels.size() == max_traced_kernels) {
      result.has_unnamed_kernels = true;
    } else if (!names.contains(kernel.name)) {
      result.kernels.push_back(kernel);
    }
  }
  std::ranges::stable_sort(result.kernels, std::greater(), &LaunchedKernel::launches);
  result.gpu_work = {.launches = std::max(result.gpu_work->launches, earlier.gpu_work->launches),
                     .kernels = static_cast<int>(result.kernels.size())};
}

/// Returns the results of a job's other shards, or nothing unless all of them have passed.
std::optional<std::vector<AttemptFacts>> other_shards_if_passed(const JobRecord& job, Tables& tables) {
  std::vector<JobRecord> shards = tables.jobs.shards_of(job);
  std::erase_if(shards, [&](const JobRecord& shard) { return shard.id == job.id; });
  if (!std::ranges::all_of(shards,
                           [](const JobRecord& shard) { return shard.status.state == JobState::passed; })) {
    return std::nullopt;
  }
  std::vector<AttemptFacts> results;
  results.reserve(shards.size());
  for (const JobRecord& shard : shards) {
    results.push_back(require_found(tables.attempts.find(shard.attempt.value_or(0)), "such attempt").view);
  }
  return results;
}

}  // namespace

Duration total_case_time(const std::string& project, const JobSpec& spec, Tables& tables) {
  Duration total{0};
  for (const CaseTime& test : tables.test_cases.times(TestSeries::of(project, spec), max_planned_cases)) {
    total += test.time;
  }
  return total;
}

void add_shard_plans(NewRun& run, Tables& tables) {
  for (std::size_t index = 0; index < run.jobs.size(); ++index) {
    const JobSpec& spec = run.jobs[index];
    if (spec.cell.runner && spec.cell.is_shard() && spec.cell.shard == 0) {
      if (auto times = tables.test_cases.times(TestSeries::of(run.summary.project, spec), max_planned_cases);
          !times.empty()) {
        run.shard_plans[index] = plan_shards(std::move(times), spec.cell.shards);
      }
    }
  }
}

std::vector<TestCase> cases_to_carry_over(const JobRecord& job, Tables& tables) {
  if (!job.spec.cell.runner || job.retries == 0) {
    return {};
  }
  const std::optional<AttemptView> failure = last_failure(tables.attempts.list_for_job(job.id));
  // If no case failed, the script failed in some other way, which only running everything again can repeat.
  if (!failure || !failure->tests || failure->tests->failed == 0) {
    return {};
  }
  std::vector<TestCase> cases = tables.test_cases.of_attempt(failure->id);
  std::set<std::string> failed;
  for (const TestCase& test : cases) {
    if (test.outcome == TestOutcome::failed) {
      failed.insert(test.key());
    }
  }
  std::erase_if(cases, [&](const TestCase& test) { return failed.contains(test.key()); });
  return cases;
}

bool must_run_alone(const std::vector<AttemptRecord>& attempts) {
  return std::ranges::any_of(
      attempts, [](const AttemptRecord& attempt) { return attempt.view.reason == reason::shared_gpu; });
}

AttemptResult judge_with_related_results(const JobRecord& job, AttemptResult result, Tables& tables) {
  const CellSpec& test = job.spec.cell;
  if (test.share > 1 || job.retries > 0) {
    const std::vector<AttemptRecord> attempts = tables.attempts.list_for_job(job.id);
    if (must_run_alone(attempts)) {
      result.warnings.emplace_back(
          "the job ran with its GPU to itself, because an earlier attempt ran out of GPU "
          "memory or found the GPU busy while sharing it; consider a lower 'share'");
    }
    if (const auto failure = last_failure(attempts);
        failure && std::ranges::any_of(result.cases, &TestCase::carried_over)) {
      carry_over_launches(result, *failure, tables);
    }
  }
  const bool may_complete_test = test.is_shard() && result.state == JobState::passed;
  return judge_result(job.spec, std::move(result),
                      may_complete_test ? other_shards_if_passed(job, tables) : std::nullopt);
}

void record_cases(const JobRecord& job, AttemptId attempt, const std::vector<TestCase>& cases,
                  Tables& tables) {
  if (cases.empty()) {
    return;
  }
  const RunSummary run = require_found(tables.runs.find(job.run), "such run");
  const std::string source = run.source.sha256 ? run.source.sha256->text() : run.source.commit;
  const std::string inputs = formatted("{} {} {} {}", source, run.matrix_name,
                                       run.matrix_revision.value_or(0), encode_json(run.env));
  constexpr std::size_t fingerprint_digits = 16;
  tables.test_cases.record({.series = storage_series(TestSeries::of(run.project, job.spec), run.untrusted),
                            .run = run.id,
                            .job = job.id,
                            .attempt = attempt,
                            .fingerprint = Digest::of(inputs).text().substr(0, fingerprint_digits)},
                           cases);
}

void migrate_test_reports(Store& store) {
  for (bool has_more = true; has_more;) {
    Transaction transaction(store.database);
    for (int count = 0; count < reports_per_migration_step && has_more; ++count) {
      const auto report = store.test_cases.take_old_report();
      has_more = report.has_value();
      const auto attempt = report ? store.attempts.find(report->first) : std::nullopt;
      // There is no job if its run is half deleted.
      if (const auto job = attempt ? store.jobs.find(attempt->job) : std::nullopt; job && report) {
        record_cases(*job, report->first, report->second, store);
      }
    }
    transaction.commit();
    if (has_more) {
      log::info("moving the test reports from before the upgrade into the history of their cases");
    }
  }
}

}  // namespace gpumatrix::server

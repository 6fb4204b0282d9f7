#include "server/farm/run_operations.hpp"

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "server/farm/causes.hpp"
#include "server/farm/changes.hpp"
#include "server/farm/job_view.hpp"
#include "server/farm/request_error.hpp"

namespace gpumatrix::server {
namespace {

bool may_reuse(const JobSpec& spec) {
  return spec.kind == JobKind::build && spec.build.cache;
}

/// True if the stored run `id` was submitted with the same request as `run`, including its use of the cache.
bool is_same_run(Tables& tables, RunId id, const NewRun& run) {
  std::ptrdiff_t reusing = 0;
  tables.jobs.visit(id, [&](const JobRecord& job) { reusing += may_reuse(job.spec) ? 1 : 0; });
  return tables.runs.has_same_request(id, run) && reusing == std::ranges::count_if(run.jobs, may_reuse);
}

void visit_jobs(const FarmHandle& farm, RunId id, const std::function<void(const JobView&)>& visit) {
  visit_run(farm, id, [&](std::span<JobView> jobs) { std::ranges::for_each(jobs, visit); });
}

}  // namespace

RunId start_run(const FarmHandle& farm, const NewRun& run) {
  std::vector<JobRow> rows = make_job_rows(run.jobs);
  for (const auto& [index, plan] : run.shard_plans) {
    rows.at(index).shard_plan = encode_json(plan);
  }
  RunStart start{.rows = rows};
  while (!start.is_done) {
    farm.use([&](Farm& instance) { instance.start_step(run, start); });
  }
  // The idempotency key belongs to an earlier run. If that run was for a different request, returning it
  // would report its results for source that it never tested.
  if (start.earlier_run && !is_same_run(*farm.open_reader(), *start.earlier_run, run)) {
    throw RequestError(
        RequestError::Kind::conflict,
        formatted(
            "run {} has this idempotency key, but was submitted with a different source, matrix, branch "
            "or options",
            *start.earlier_run),
        "use a new key for each new run");
  }
  return start.earlier_run.value_or(start.id);
}

void cancel_run(const FarmHandle& farm, RunId id) {
  bool has_ended = false;
  while (!has_ended) {
    farm.use([&](Farm& instance) { has_ended = instance.cancel_step(id); });
  }
}

void retry_run(const FarmHandle& farm, RunId id, std::optional<JobId> job) {
  RunRetry retry{.id = id, .job = job};
  while (!retry.is_done) {
    farm.use([&](Farm& instance) { instance.retry_step(retry); });
  }
  if (!retry.has_reopened && job) {
    throw RequestError(RequestError::Kind::not_found, formatted("run {} has no job {}", id, *job));
  }
  if (!retry.has_reopened) {
    throw RequestError(
        RequestError::Kind::conflict,
        formatted("run {} has no job to retry: every job has passed or has not ended yet", id));
  }
}

RunSummary visit_run(const FarmHandle& farm, RunId id, const std::function<void(std::span<JobView>)>& visit) {
  const std::unique_ptr<Tables> tables = farm.open_reader();
  const Transaction snapshot(tables->database, Transaction::Access::read);
  RunSummary run = require_found(tables->runs.find(id), formatted("run {}", id));
  std::vector<Caveat> caveats;
  const auto visit_page = [&](const std::vector<JobRecord>& jobs) {
    std::vector<JobView> views;
    views.reserve(jobs.size());
    for (const JobRecord& job : jobs) {
      views.push_back(view_of(job, *tables));
      std::ranges::copy(job.assessment.caveats, std::back_inserter(caveats));
    }
    if (std::ranges::count(views, JobState::queued, &JobView::state) > 0) {
      farm.use([&](Farm& instance) {
        std::ranges::for_each(views, [&](JobView& view) { explain_wait(view, instance.scheduler()); });
      });
    }
    visit(views);
  };
  tables->jobs.visit_pages(id, visit_page, farm.policy().jobs_per_step);
  // Append the caveats that apply to the whole run, and not to one job.
  std::ranges::copy_if(run.caveats, std::back_inserter(caveats),
                       [](const Caveat& caveat) { return !caveat.job; });
  run.caveats = std::move(caveats);
  return run;
}

RunCauses find_causes(const FarmHandle& farm, RunId id) {
  CauseGrouper grouper;
  visit_jobs(farm, id, [&](const JobView& job) { grouper.add(job); });
  return grouper.finish();
}

RunChanges find_changes(const FarmHandle& farm, const RunSummary& run) {
  const std::optional<RunSummary> base = farm.open_reader()->runs.find_base_run(run);
  if (!base) {
    return {};
  }
  ChangeFinder finder;
  visit_jobs(farm, base->id, [&](const JobView& job) { finder.add_base_job(job); });
  visit_jobs(farm, run.id, [&](const JobView& job) { finder.add_job(job); });
  // `--force` is listed in `narrowed` too, but unlike `--only` and `--no-gpu` it leaves no job out.
  const bool leaves_jobs_out =
      std::ranges::any_of(run.narrowed, [](const std::string& flag) { return flag != "--force"; });
  RunChanges changes = finder.finish(leaves_jobs_out);
  changes.base = base;
  return changes;
}

}  // namespace gpumatrix::server

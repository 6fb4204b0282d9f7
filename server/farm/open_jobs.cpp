#include "server/farm/open_jobs.hpp"

#include <ranges>

#include "server/farm/request_error.hpp"
#include "server/farm/suites.hpp"

namespace gpumatrix::server {
namespace {

/// Returns what the job requires, including what its project's current settings do.
Requirements requirements_in_project(const JobSpec& spec, const std::string& project,
                                     const ProjectSettings& settings) {
  Requirements requirements = requirements_of(spec);
  if (spec.uses_gpus()) {
    requirements.allowed_gpus = settings.allowed_gpus(spec.platform);
    requirements.max_project_gpus = settings.max_gpus;
  }
  if (!spec.secrets.empty() || requirements.max_project_gpus > 0) {
    requirements.project = project;
  }
  return requirements;
}

/// Converts one stored job. `lease` and `failed_machines` are not stored with the job, so they are rebuilt
/// from its attempts.
OpenJob to_open_job(const RunSummary& run, const JobRecord& job, const ProjectSettings& settings,
                    Store& store) {
  OpenJob open{.id = job.id,
               .run = run.id,
               .project = run.project,
               .pool = job.spec.cell.pool,
               .priority = run.priority,
               .fails_fast = run.fail_fast && !job.spec.allow_failure,
               .requirements = requirements_in_project(job.spec, run.project, settings),
               .queue_timeout = job.spec.queue_timeout,
               .tests_build = job.build.has_value(),
               .queued_at = job.queued_at,
               .infrastructure_failures = job.infrastructure_failures,
               .max_retries = job.spec.cell.retries,
               .retries = job.retries};
  if (job.spec.kind == JobKind::build) {
    open.expected_time = store.builds.last_duration(run.project, job.spec.entry);
  }
  if (open.requirements.share > 1 && must_run_alone(store.attempts.list_for_job(job.id))) {
    open.requirements.share = 1;
  }
  if (open.requirements.share > 1) {
    open.requirements.share_group = share_group_of(job.spec, run.project, run.id);
  }
  if (!job.attempt && job.infrastructure_failures == 0) {
    return open;
  }
  // Only the most recent errored attempts count, because retrying the run resets the job's failure count.
  int failures_left = job.infrastructure_failures;
  const std::vector<AttemptRecord> attempts = store.attempts.list_for_job(job.id);
  for (const AttemptRecord& attempt : std::views::reverse(attempts)) {
    const AttemptView& view = attempt.view;
    if (view.id == job.attempt) {
      open.lease = {.attempt = view.id, .worker = attempt.worker, .machine = view.worker, .gpus = view.gpus};
    } else if (view.state == JobState::errored && failures_left > 0) {
      --failures_left;
      add_unique(open.failed_machines, view.worker);
    }
  }
  return open;
}

}  // namespace

std::vector<OpenJob> to_open_jobs(std::span<const JobRecord> jobs, Store& store, const Scheduler& scheduler,
                                  const Projects& projects) {
  if (jobs.empty()) {
    return {};
  }
  const RunSummary run = require_found(store.runs.find(jobs.front().run), "such run");
  const ProjectSettings& settings = projects.settings_of(run.project);
  std::vector<OpenJob> open;
  std::set<JobId> unfinished;
  for (const JobRecord& job : jobs) {
    if (has_ended(job.status.state)) {
      continue;
    }
    unfinished.insert(job.id);
    if (scheduler.find_job(job.id) == nullptr) {
      open.push_back(to_open_job(run, job, settings, store));
      std::ranges::copy_if(job.inputs, std::back_inserter(open.back().inputs),
                           [&](JobId input) { return unfinished.contains(input); });
    }
  }
  return open;
}

}  // namespace gpumatrix::server

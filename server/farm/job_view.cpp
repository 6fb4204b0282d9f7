#include "server/farm/job_view.hpp"

#include "core/cuda/gpu_facts.hpp"
#include "server/farm/job_inputs.hpp"
#include "server/farm/request_error.hpp"

namespace gpumatrix::server {

JobView view_of(const JobRecord& job, Tables& tables) {
  const JobSpec& spec = job.spec;
  JobView view{job.status};
  view.id = job.id;
  view.run = job.run;
  view.kind = spec.kind;
  view.key = spec.key();
  view.needs = job.inputs;
  view.entry = spec.entry;
  view.line = spec.line;
  view.cuda = spec.cuda;
  view.platform = spec.platform;
  view.pool = spec.kind == JobKind::cell ? std::optional(spec.cell.pool) : std::nullopt;
  view.pool_label = pool_label(spec.cell.pool);
  if (const auto& capabilities = spec.cell.gpus.group.capabilities; !capabilities.empty()) {
    view.capability = std::ranges::min(capabilities);
  }
  view.test = spec.cell.test;
  view.force_jit = spec.cell.force_jit;
  view.build = job.build;
  view.shard = spec.cell.shard;
  view.shards = spec.cell.shards;
  view.sanitizer = spec.cell.sanitizer;
  view.excused = job.assessment.excused;
  view.tested = job.assessment.tested;
  view.caveats = job.assessment.caveats;
  view.queued_at = job.queued_at;
  view.finished_at = job.finished_at;
  if (const auto attempt = job.attempt ? tables.attempts.find(*job.attempt) : std::nullopt) {
    view.attempt = attempt->view;
  }
  return view;
}

Assignment recipe_of(const JobRecord& job, Tables& tables) {
  const RunSummary run = require_found(tables.runs.find(job.run), "such run");
  std::vector<BuildFiles> builds;
  for (const JobRecord& build :
       job.inputs.empty() ? std::vector<JobRecord>() : tables.jobs.all_inputs(job.id)) {
    builds.push_back(
        {.entry = build.spec.entry, .artifacts = tables.attempts.artifacts(build.attempt.value_or(0))});
    if (const auto attempt =
            job.spec.cell.force_jit ? tables.attempts.find(build.attempt.value_or(0)) : std::nullopt) {
      builds.back().toolkit_fatbins = attempt->view.toolkit_fatbins;
    }
  }
  JobInputs inputs = merge_inputs(job.spec.entry, builds);
  return {.job = job.id,
          .run = job.run,
          .spec = tables.jobs.full_spec(job.id),
          .source = run.source,
          .inputs = std::move(inputs.files),
          .project = run.project,
          .branch = run.branch,
          .tag = run.tag,
          .tiers = run.tiers,
          .input_conflict = std::move(inputs.conflict),
          .toolkit_fatbins = std::move(inputs.toolkit_fatbins),
          .shard_plan = job.spec.cell.is_shard() ? tables.jobs.shard_plan(job) : ShardPlan()};
}

void explain_wait(JobView& view, const Scheduler& scheduler) {
  if (view.state != JobState::queued) {
    return;
  }
  if (const OpenJob* job = scheduler.find_job(view.id)) {
    Status& status = view;
    status = scheduler.waiting_status(*job);
  } else {
    view.reason = reason::busy;
    view.detail = "the server is still processing the run's jobs";
  }
}

}  // namespace gpumatrix::server

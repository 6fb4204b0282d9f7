#include "server/farm/completion.hpp"

#include "core/log/log.hpp"
#include "server/farm/request_error.hpp"
#include "server/farm/verdict.hpp"

namespace gpumatrix::server {
namespace {

RunOutcome outcome_of(Store& store, const RunSummary& run) {
  RunTally tally;
  store.jobs.visit_assessments(run.id,
                               [&](JobState state, const JobAssessment& job) { tally.add(state, job); });
  RunOutcome outcome = tally.outcome(!run.narrowed.empty(), store.runs.must_test(run.id));
  outcome.ready = outcome.ready && !run.untrusted;
  return outcome;
}

}  // namespace

void record_job_end(Store& store, const JobEnded& ended, Time now) {
  // A cancelled job has no caveats and is never excused. Skip reading it, so that cancelling a large run
  // stays fast.
  if (ended.status.state == JobState::cancelled) {
    store.jobs.end(ended.job, ended.status, {}, now);
    return;
  }
  JobRecord job = require_found(store.jobs.find(ended.job), "such job");
  job.status = ended.status;
  const std::vector<AttemptRecord> attempts = store.attempts.list_for_job(job.id);
  JobAssessment assessment = assess_job(job, attempts);
  // An optional pool excuses a test that did not run, but not one of which only some shards ran.
  if (assessment.excused && !job.spec.allow_failure && job.spec.cell.is_shard() &&
      std::ranges::any_of(store.jobs.shards_of(job),
                          [&](const JobRecord& shard) { return shard.id != job.id && shard.attempt; })) {
    assessment.excused = false;
    assessment.required = true;
    job.status.detail += ". Its pool is optional, but other shards of the test have run";
  }
  const AttemptView* failure = find_unresolved_failure(attempts);
  if (failure != nullptr && !assessment.excused && is_excused(job.spec, job.status)) {
    job.status.detail += formatted(
        ". Its pool is optional, but the test failed in attempt {}, and has not passed since", failure->id);
  }
  store.jobs.end(job.id, job.status, assessment, now);
}

void record_run_end(Store& store, const RunEnded& ended, Time now) {
  store.runs.end(ended.run, outcome_of(store, require_found(store.runs.find(ended.run), "such run")), now);
}

void assess_migrated_runs(Store& store) {
  const std::vector<RunId> runs = store.runs.unassessed();
  if (!runs.empty()) {
    log::info("computing the caveats of {} from before the upgrade", count_of(runs.size(), "run"));
  }
  for (const RunId id : runs) {
    Transaction transaction(store.database);
    store.jobs.visit(id, [&](const JobRecord& job) {
      if (has_ended(job.status.state)) {
        JobAssessment assessment = assess_job(job, store.attempts.list_for_job(job.id));
        // Older releases excused a job by is_excused() alone. Use that rule here too, so that the jobs agree
        // with the run's stored verdict.
        assessment.excused = is_excused(job.spec, job.status);
        assessment.required = !job.spec.allow_failure && !assessment.excused;
        store.jobs.set_assessment(job.id, assessment);
      }
    });
    const RunSummary run = require_found(store.runs.find(id), "such run");
    store.runs.set_caveats(id, run.verdict ? outcome_of(store, run).caveats : std::vector<Caveat>());
    transaction.commit();
  }
}

}  // namespace gpumatrix::server

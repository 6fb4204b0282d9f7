// The steps in which the farm starts, cancels, retries and releases a run.

#include "core/log/log.hpp"
#include "server/farm/farm.hpp"
#include "server/farm/open_jobs.hpp"
#include "server/farm/request_error.hpp"
#include "server/farm/retry_plan.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_bytes_per_step = 1'000'000;

/// Returns how many job rows to store in one transaction, which is limited by their number and their size.
std::size_t rows_in_step(std::span<const JobRow> rows, std::size_t max_rows) {
  std::size_t count = 0;
  std::size_t bytes = 0;
  while (count < rows.size() && count < max_rows && bytes < max_bytes_per_step) {
    bytes += rows[count].bytes();
    ++count;
  }
  return count;
}

}  // namespace

void Farm::start_step(const NewRun& run, RunStart& start) {
  const auto abandon = [&] {
    if (start.id != 0 && !start.is_published) {
      abandoned_runs_.push_back(start.id);
    }
  };
  // A client that gets no response repeats its request, so another request with the same idempotency key may
  // have started the run since the last step. If so, discard this copy of the run.
  start.earlier_run = start.is_published ? std::nullopt : store_.runs.find_by_key(run);
  if (start.earlier_run) {
    abandon();
    start.is_done = true;
    return;
  }
  // Work on a copy, so that `start` still describes the committed state if the transaction fails.
  // The ids are moved, because they can be many, and a run whose rows cannot be stored is abandoned anyway.
  std::vector<JobId> job_ids = std::exchange(start.job_ids, {});
  RunStart next = start;
  next.job_ids = std::move(job_ids);
  try {
    apply_event([&](Scheduler& scheduler) {
      Decisions decisions;
      if (!next.is_published) {
        store_jobs(run, next);
        if (!next.rows.empty()) {
          return decisions;
        }
        decisions = publish_run(run, next.id, scheduler);
        next.is_published = true;
      }
      const std::vector<JobRecord> jobs =
          store_.jobs.batch(next.id, next.last_admitted, policy_.jobs_per_step);
      append(decisions, scheduler.add_jobs(to_open_jobs(jobs, store_, scheduler, projects_)));
      next.is_done = jobs.size() < policy_.jobs_per_step;
      if (next.is_done) {
        append(decisions, scheduler.allow_end(next.id));
      } else {
        next.last_admitted = jobs.back().id;
      }
      return decisions;
    });
  } catch (...) {
    abandon();
    throw;
  }
  start = std::move(next);
  if (start.is_done) {
    log::info("run {} of {} has {}", start.id, run.summary.project, count_of(run.jobs.size(), "job"));
  }
}

void Farm::store_jobs(const NewRun& run, RunStart& start) {
  if (start.id == 0) {
    start.id = store_.runs.add_hidden(run, now());
  }
  const std::size_t count = rows_in_step(start.rows, policy_.jobs_per_step);
  store_.jobs.add(start.id, start.rows.first(count), start.job_ids);
  start.rows = start.rows.subspan(count);
}

Decisions Farm::publish_run(const NewRun& run, RunId id, Scheduler& scheduler) {
  store_.runs.publish(id, run.idempotency_key);
  if (const auto submitter = store_.tokens.find(run.token)) {
    store_.actions.add(*submitter, ActionKind::submit, formatted("run {}", id), run.summary.project, now());
  }
  scheduler.keep_open(id);
  run_changed_(id, now());
  const Status superseded{.state = JobState::cancelled,
                          .reason = reason::superseded,
                          .detail = formatted("run {} of the same branch has superseded it", id)};
  Decisions decisions;
  if (run.supersede) {
    for (const RunId older : store_.runs.superseded_by(id)) {
      append(decisions, scheduler.cancel_run(older, superseded));
    }
  }
  return decisions;
}

bool Farm::cancel_step(RunId id) {
  apply_event([&](Scheduler& scheduler) {
    if (scheduler.is_closing(id)) {
      return scheduler.continue_closing(id);
    }
    return scheduler.cancel_run(
        id, {.state = JobState::cancelled, .reason = reason::cancelled, .detail = "the run was cancelled"});
  });
  return !scheduler().has_run(id);
}

void Farm::retry_step(RunRetry& retry) {
  const RunId id = retry.id;
  if (require_found(store_.runs.find(id), formatted("run {}", id)).released_at) {
    throw RequestError(RequestError::Kind::conflict,
                       formatted("run {} is released, so its results cannot change", id),
                       formatted("submit a new run, or first run 'gpumatrix release {} --withdraw'", id));
  }
  const bool is_closing = scheduler().is_closing(id);
  if (is_closing && !retry.has_reopened) {
    // Finish the cancellation first, because the jobs that it cancels must be retried too.
    cancel_step(id);
    retry.last_seen = 0;
    return;
  }
  // If the run began to be cancelled during this retry, the cancellation wins. An empty page ends the retry.
  const std::vector<JobRecord> jobs =
      is_closing ? std::vector<JobRecord>() : store_.jobs.batch(id, retry.last_seen, policy_.jobs_per_step);
  const bool is_last = jobs.size() < policy_.jobs_per_step || (retry.job && *retry.job <= jobs.back().id);
  const auto has_lost_artifacts = [&](const JobRecord& build) {
    return std::ranges::any_of(
        store_.attempts.artifacts(build.attempt.value_or(0)),
        [&](const Artifact& artifact) { return !store_.blobs.size_of(artifact.sha256); });
  };
  const std::vector<JobId> to_retry =
      retry.job ? plan_job_retry(jobs, *retry.job) : plan_run_retry(jobs, has_lost_artifacts);
  apply_event([&](Scheduler& scheduler) {
    Decisions decisions;
    if (!to_retry.empty()) {
      if (!retry.has_reopened) {
        scheduler.keep_open(id);
      }
      std::ranges::for_each(to_retry, [&](JobId job) { store_.jobs.reopen(job); });
      if (store_.runs.reopen(id)) {
        run_changed_(id, now());
      }
      decisions = scheduler.add_jobs(to_open_jobs(
          store_.jobs.batch(id, retry.last_seen, policy_.jobs_per_step), store_, scheduler, projects_));
    }
    if (is_last && (retry.has_reopened || !to_retry.empty())) {
      append(decisions, scheduler.allow_end(id));
    }
    return decisions;
  });
  retry.has_reopened = retry.has_reopened || !to_retry.empty();
  retry.last_seen = is_last ? 0 : jobs.back().id;
  retry.is_done = is_last;
  for (const JobId job : to_retry) {
    run_watchers_.notify(id, job);
  }
}

void Farm::release(RunId id, bool force) {
  const RunSummary run = require_found(store_.runs.find(id), formatted("run {}", id));
  if (!run.verdict) {
    throw RequestError(RequestError::Kind::conflict, formatted("run {} has not finished", id),
                       formatted("wait for it with 'gpumatrix status {} --wait'", id));
  }
  if (!run.ready && !force) {
    throw RequestError(RequestError::Kind::conflict,
                       formatted("run {} is not ready to ship; its verdict is: {}", id, run.verdict_text()),
                       formatted("see 'gpumatrix status {}', or pass --force to release it anyway", id));
  }
  if (!run.released_at) {
    store_.runs.set_released(id, now());
    log::info("run {} is released", id);
    run_watchers_.notify(id, 0);
  }
}

void Farm::withdraw_release(RunId id) {
  require_found(store_.runs.find(id), formatted("run {}", id));
  store_.runs.set_released(id, std::nullopt);
  run_watchers_.notify(id, 0);
}

}  // namespace gpumatrix::server

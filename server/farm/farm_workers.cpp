// The farm's side of the worker protocol.

#include "core/log/log.hpp"
#include "server/farm/farm.hpp"
#include "server/farm/job_view.hpp"
#include "server/farm/labels.hpp"
#include "server/farm/request_error.hpp"
#include "server/farm/results.hpp"
#include "server/farm/suites.hpp"
#include "server/farm/worker_input.hpp"

namespace gpumatrix::server {

void require_live(const AttemptRecord& attempt) {
  if (attempt.view.state != JobState::running) {
    throw RequestError(RequestError::Kind::conflict,
                       formatted("attempt {} has ended with the state '{}' and can no longer be updated",
                                 attempt.view.id, name_of(attempt.view.state)));
  }
}

void Farm::register_worker(const WorkerId& worker, const WorkerInfo& info) {
  check_worker_info(info);
  WorkerInfo accepted = info;
  std::ranges::transform(info.labels, accepted.labels.begin(), lower);
  accepted.quarantined = truncate_to_limits(info.quarantined);
  current_scheduler().add_worker(worker, std::move(accepted));
  log::info("worker {} has registered with {} and {}", info.name, count_of(info.toolkits.size(), "toolkit"),
            count_of(info.gpus.size(), "GPU"));
}

void Farm::unregister_worker(const WorkerId& worker, const std::string& why) {
  apply_event([&](Scheduler& scheduler) {
    return scheduler.remove_worker(worker, {.reason = reason::worker_lost, .detail = why});
  });
}

void Farm::open_claim(const WorkerId& worker, const Claim& claim) {
  const Worker* known = scheduler().registry().find(worker);
  if (known == nullptr || !known->info) {
    throw RequestError(RequestError::Kind::not_found, "this worker is not registered with the server",
                       "register again");
  }
  // If an assignment never reached the worker, it is sent again before any new job is assigned.
  const bool has_undelivered = std::ranges::any_of(
      known->attempts, [&](const auto& held) { return !contains(claim.running, held.first); });
  // If the server was restored from a backup, a worker may be running attempts whose ids the server will
  // issue again. Assign no jobs until the worker has stopped them, or their results could be credited to
  // other jobs.
  const bool has_unissued_ids =
      std::ranges::any_of(claim.running, [&](AttemptId id) { return id > scheduler().last_attempt(); });
  apply_event([&](Scheduler& scheduler) {
    scheduler.close_claim(worker);
    scheduler.set_fetching(worker, claim.fetching);
    Decisions decisions =
        scheduler.set_condition(worker, {.leaving = claim.draining,
                                         .quarantined = truncate_to_limits(claim.quarantined),
                                         .disk_full = claim.disk_full});
    append(decisions, scheduler.open_claim(worker, has_undelivered || has_unissued_ids ? 0 : claim.accept));
    return decisions;
  });
}

void Farm::close_claim(const WorkerId& worker) {
  if (scheduler_) {
    scheduler_->close_claim(worker);
  }
}

Orders Farm::orders_for(const WorkerId& worker, const Claim& claim) {
  Orders orders{.lease = policy_.lease};
  const Worker* known = scheduler().registry().find(worker);
  const auto held = known == nullptr ? std::map<AttemptId, JobId>() : known->attempts;
  for (const auto& [attempt, job] : held) {
    if (!contains(claim.running, attempt) && (claim.draining || std::ssize(orders.start) < claim.accept)) {
      orders.start.push_back(assignment_of(require_found(store_.attempts.find(attempt), "such attempt")));
    }
  }
  for (const AttemptId attempt : claim.running) {
    // An attempt that ended because this worker reported its result does not need to be stopped.
    if (!held.contains(attempt) && !contains(claim.stopping, attempt)) {
      if (const auto ended = store_.attempts.find(attempt);
          !ended || !ended->reported || ended->worker != worker) {
        orders.stop.push_back(attempt);
      }
    }
  }
  return orders;
}

JobRecord Farm::job_of(const AttemptRecord& attempt) {
  return require_found(store_.jobs.find(attempt.job), "such job");
}

Assignment Farm::assignment_of(const AttemptRecord& attempt) {
  const JobRecord job = job_of(attempt);
  Assignment assignment = recipe_of(job, store_);
  const OpenJob* open = scheduler().find_job(assignment.job);
  assignment.attempt = attempt.view.id;
  assignment.gpus = attempt.view.gpus;
  assignment.must_link = open != nullptr && open->requirements.link;
  assignment.private_paths = private_paths_;
  assignment.share = open == nullptr ? 1 : open->requirements.share;
  assignment.earlier_cases = cases_to_carry_over(job, store_);
  return assignment;
}

void Farm::require_input(const AttemptRecord& attempt, const Digest& digest) {
  require_live(attempt);
  if (!store_.attempts.has_input(attempt.job, digest) && !build_cache_.offers_file(attempt, digest)) {
    throw RequestError(
        RequestError::Kind::forbidden,
        formatted("attempt {} may not download this file, which is not one of its inputs", attempt.view.id));
  }
}

void Farm::expect_upload(const AttemptRecord& attempt, std::int64_t bytes) {
  require_live(attempt);
  const AttemptId id = attempt.view.id;
  const std::int64_t free_bytes = store_.blobs.usable_bytes();
  if (bytes <= free_bytes) {
    if (waiting_for_space_.erase(id) > 0) {
      set_detail(attempt, "");
    }
    return;
  }
  if (job_of(attempt).spec.kind == JobKind::cell) {
    throw RequestError(RequestError::Kind::invalid, "the file does not fit on the server's disk");
  }
  const Duration longest_wait = 2 * policy_.lease;
  const std::string cause =
      formatted("an artifact of {} does not fit on the server's disk, which has {} available",
                format_size(bytes), format_size(std::max<std::int64_t>(free_bytes, 0)));
  const auto [waiting, is_new] = waiting_for_space_.try_emplace(id, now());
  if (is_new) {
    set_detail(attempt,
               formatted("{}; waiting up to {} for free space", cause, format_duration(longest_wait)));
  } else if (now() - waiting->second >= longest_wait) {
    const Status status{.state = JobState::errored,
                        .reason = reason::server_disk_full,
                        .detail = cause + "; free some space on the server and retry the run"};
    apply_event([&](Scheduler& scheduler) { return scheduler.finish_attempt(attempt.worker, id, status); });
    throw RequestError(RequestError::Kind::conflict, cause);
  }
}

void Farm::set_detail(const AttemptRecord& attempt, const std::string& detail) {
  store_.jobs.set_detail(attempt.job, detail);
  run_watchers_.notify(job_of(attempt).run, attempt.job);
}

void Farm::append_log(const AttemptRecord& attempt, std::int64_t offset, std::string_view bytes) {
  require_live(attempt);
  const std::int64_t size = store_.attempts.log_size(attempt.view.id);
  if (offset > size) {
    throw RequestError(
        RequestError::Kind::invalid,
        formatted("the stored log has {} bytes, so appending at offset {} would leave a gap", size, offset));
  }
  if (offset + std::ssize(bytes) > max_log_bytes) {
    throw RequestError(RequestError::Kind::invalid,
                       "the log would be longer than the limit of " + format_size(max_log_bytes),
                       "send only the start and the end of the log");
  }
  if (offset + std::ssize(bytes) > size) {
    if (store_.history.free_page_bytes() < std::ssize(bytes)) {
      store_.blobs.require_free_space(std::ssize(bytes));
    }
    store_.attempts.append_log(attempt.view.id, bytes.substr(static_cast<std::size_t>(size - offset)));
    job_watchers_.notify(attempt.job);
  }
}

CommitPin Farm::pin_commit(const AttemptRecord& attempt, const CommitPin& fetched) {
  require_live(attempt);
  require_commit_name(fetched.commit);
  require_label("the tag", fetched.tag.value_or(""));
  const RunId run = job_of(attempt).run;
  if (require_found(store_.runs.find(run), "such run").source.git.empty()) {
    throw RequestError(
        RequestError::Kind::forbidden,
        formatted("the source of run {} was uploaded, so only the submitter can set its commit", run));
  }
  store_.runs.pin_commit(run, fetched);
  run_watchers_.notify(run, 0);
  const RunSummary pinned = require_found(store_.runs.find(run), "such run");
  return {.commit = pinned.source.commit, .tag = pinned.tag};
}

void Farm::finish(const AttemptRecord& attempt, const AttemptResult& reported) {
  if (attempt.reported) {
    return;
  }
  require_live(attempt);
  const JobRecord job = job_of(attempt);
  check_result(job.spec, attempt.view.id, reported, store_);
  const AttemptResult result = judge_with_related_results(job, truncate_to_limits(reported), store_);
  apply_event([&](Scheduler& scheduler) {
    store_.attempts.record_result(attempt.view.id, result);
    record_cases(job, attempt.view.id, result.cases, store_);
    build_cache_.record(attempt, job, result, now());
    Decisions decisions;
    // If the result reports a quarantined GPU or a full disk, tell the scheduler now. The worker's next claim
    // reports them too, but by then the job could have been retried on the same GPU or disk.
    if (const Worker* worker = scheduler.registry().find(attempt.worker);
        worker != nullptr && worker->info && (!result.quarantined.empty() || result.disk_full)) {
      WorkerCondition condition = scheduler.registry().condition_of(attempt.worker);
      for (const Quarantine& quarantine : result.quarantined) {
        add_unique(condition.quarantined, quarantine);
      }
      condition.disk_full = condition.disk_full || result.disk_full;
      decisions = scheduler.set_condition(attempt.worker, condition);
    }
    append(decisions, scheduler.finish_attempt(attempt.worker, attempt.view.id, result));
    return decisions;
  });
}

}  // namespace gpumatrix::server

#include "server/farm.hpp"

#include "core/log/log.hpp"
#include "core/text/glob.hpp"
#include "server/refusal.hpp"
#include "server/submission.hpp"

namespace gpumatrix::server {
namespace {

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

/// A build that failed its audit has had its cells run. They go again with it, since they must test the new
/// artifacts; and while one of them is still at work on the old ones, the build must wait.
std::vector<JobRecord> jobs_to_retry(std::vector<JobRecord> jobs) {
  std::set<JobId> again;
  for (const JobRecord& job : jobs) {
    if (has_ended(job.status.state) && job.status.state != JobState::passed) {
      again.insert(job.id);
    } else if (!has_ended(job.status.state) && job.build) {
      again.erase(*job.build);
    }
  }
  std::erase_if(jobs, [&](const JobRecord& job) {
    return !again.contains(job.id) && !(job.build && again.contains(*job.build));
  });
  return jobs;
}

}  // namespace

void require_live(const AttemptRecord& attempt) {
  if (attempt.view.state != JobState::running) {
    throw Refusal(Refusal::Kind::conflict,
                  formatted("attempt {} has ended: {}", attempt.view.id, name_of(attempt.view.state)));
  }
}

Farm::Farm(Store& store, Policy policy, Clock clock)
    : store_(store), policy_(policy), clock_(std::move(clock)) {
  current_scheduler();
}

Scheduler& Farm::current_scheduler() {
  if (scheduler_) {
    return *scheduler_;
  }
  Scheduler restored(policy_, clock_, store_.attempts.last_id());
  Transaction transaction(store_.database);
  for (const RunId run : store_.runs.unfinished()) {
    record(restored.add_jobs(open_jobs(run, restored)));
  }
  transaction.commit();
  ++fleet_version_;
  return scheduler_.emplace(std::move(restored));
}

void Farm::decide(const std::function<Decisions(Scheduler&)>& event) {
  Scheduler& scheduler = current_scheduler();
  const std::size_t workers_before = scheduler.workers().size();
  Decisions decisions;
  try {
    Transaction transaction(store_.database);
    decisions = event(scheduler);
    record(decisions);
    transaction.commit();
  } catch (...) {
    scheduler_.reset();
    throw;
  }
  fleet_version_ += scheduler.workers().size() == workers_before ? 0U : 1U;
  announce(decisions);
}

void Farm::record(const Decisions& decisions) {
  const Time time = now();
  for (const Decision& decision : decisions) {
    std::visit(Overloaded{[&](const AttemptStarted& started) {
                            store_.attempts.record(started, time);
                            store_.runs.record(started);
                          },
                          [&](const AttemptEnded& ended) { store_.attempts.record(ended, time); },
                          [&](const auto& other) { store_.runs.record(other, time); }},
               decision);
  }
}

void Farm::announce(const Decisions& decisions) {
  for (const Decision& decision : decisions) {
    std::visit(Overloaded{[](const RunEnded& ended) { log::info("run {} has ended", ended.run); },
                          [&](const auto& change) {
                            run_watchers_.notify(change.run, change.job);
                            job_watchers_.notify(change.job);
                            if constexpr (requires { change.lease; }) {
                              worker_watchers_.notify(change.lease.worker);
                            }
                          }},
               decision);
    if (const auto* ended = std::get_if<AttemptEnded>(&decision);
        ended != nullptr && ended->status.state == JobState::errored) {
      log::warning("job {} lost attempt {}: {}", ended->job, ended->lease.attempt, ended->status.detail);
    }
  }
}

std::vector<OpenJob> Farm::open_jobs(RunId id, const Scheduler& scheduler) {
  std::vector<OpenJob> open;
  std::set<JobId> unended;
  for (const JobRecord& job : store_.runs.jobs_of(id)) {
    if (has_ended(job.status.state)) {
      continue;
    }
    unended.insert(job.id);
    if (scheduler.find_job(job.id) != nullptr) {
      continue;
    }
    const auto attempt = job.attempt ? store_.attempts.find(*job.attempt) : std::nullopt;
    open.push_back({.id = job.id,
                    .run = id,
                    .needs = needs_of(job.spec),
                    .queue_timeout = job.spec.queue_timeout,
                    .waits_for = job.build && unended.contains(*job.build) ? job.build : std::nullopt,
                    .queued_at = job.queued_at,
                    .setbacks = job.setbacks});
    if (attempt) {
      open.back().lease = {
          .attempt = attempt->view.id, .worker = attempt->worker, .gpus = attempt->view.gpus};
    }
  }
  return open;
}

RunId Farm::start_run(const NewRun& run) {
  if (const auto earlier =
          run.idempotency_key ? store_.runs.find_by_key(run.token, *run.idempotency_key) : std::nullopt) {
    return *earlier;
  }
  RunId id = 0;
  decide([&](Scheduler& scheduler) {
    id = store_.runs.add(run, now());
    return scheduler.add_jobs(open_jobs(id, scheduler));
  });
  log::info("run {} of {} has {}", id, run.summary.project, count_of(run.jobs.size(), "job"));
  return id;
}

void Farm::cancel_run(RunId id) {
  decide([&](Scheduler& scheduler) { return scheduler.cancel_run(id); });
}

void Farm::retry_run(RunId id) {
  found(store_.runs.find(id), formatted("run {}", id));
  const std::vector<JobRecord> jobs = jobs_to_retry(store_.runs.jobs_of(id));
  if (jobs.empty()) {
    throw Refusal(Refusal::Kind::conflict,
                  formatted("run {} has no job to retry: each has passed or has not ended", id));
  }
  decide([&](Scheduler& scheduler) {
    for (const JobRecord& job : jobs) {
      store_.runs.reopen(job);
    }
    return scheduler.add_jobs(open_jobs(id, scheduler));
  });
  for (const JobRecord& job : jobs) {
    run_watchers_.notify(id, job.id);
  }
}

RunView Farm::view_run(RunId id) {
  RunView run{found(store_.runs.find(id), formatted("run {}", id))};
  for (const JobRecord& job : store_.runs.jobs_of(id)) {
    run.jobs.push_back(view(job));
  }
  return run;
}

JobView Farm::view_job(JobId id) {
  return view(found(store_.runs.find_job(id), formatted("job {}", id)));
}

JobView Farm::view(const JobRecord& job) {
  const JobSpec& spec = job.spec;
  const OpenJob* waiting = job.status.state == JobState::queued ? scheduler().find_job(job.id) : nullptr;
  JobView view{waiting != nullptr ? scheduler().why_waiting(*waiting) : job.status};
  view.id = job.id;
  view.run = job.run;
  view.kind = spec.kind;
  view.entry = spec.entry;
  view.cuda = spec.cuda;
  view.platform = spec.platform;
  view.pool = spec.kind == JobKind::cell ? std::optional(spec.cell.pool) : std::nullopt;
  view.test = spec.cell.test;
  view.force_jit = spec.cell.force_jit;
  view.build = job.build;
  view.excused = is_excused(spec, job.status);
  view.queued_at = job.queued_at;
  view.finished_at = job.finished_at;
  if (const auto attempt = job.attempt ? store_.attempts.find(*job.attempt) : std::nullopt) {
    view.attempt = attempt->view;
  }
  return view;
}

void Farm::join(const WorkerId& worker, const WorkerInfo& info) {
  std::set<std::string> uuids;
  for (const Gpu& gpu : info.gpus) {
    if (gpu.uuid.empty() || !uuids.insert(gpu.uuid).second) {
      throw InputError("each of a worker's GPUs needs a UUID of its own");
    }
  }
  current_scheduler().add_worker(worker, info);
  ++fleet_version_;
  log::info("worker {} has joined, with {} and {}", info.name, count_of(info.toolkits.size(), "toolkit"),
            count_of(info.gpus.size(), "GPU"));
}

void Farm::leave(const WorkerId& worker) {
  decide([&](Scheduler& scheduler) {
    return scheduler.remove_worker(worker,
                                   {.reason = reason::worker_lost, .detail = "its worker was stopped"});
  });
}

void Farm::open_claim(const WorkerId& worker, const Claim& claim) {
  const Scheduler::Worker* known = scheduler().find_worker(worker);
  if (known == nullptr || !known->info) {
    throw Refusal(Refusal::Kind::not_found, "the server does not know this worker", "join again");
  }
  // Attempts whose assignment was lost on the way are sent again, and count against what it accepts.
  const auto unsent = std::ranges::count_if(
      known->attempts, [&](const auto& held) { return !contains(claim.running, held.first); });
  decide([&](Scheduler& scheduler) { return scheduler.open_claim(worker, unsent > 0 ? 0 : claim.accept); });
}

void Farm::close_claim(const WorkerId& worker) {
  if (scheduler_) {
    scheduler_->close_claim(worker);
  }
}

Orders Farm::orders_for(const WorkerId& worker, const Claim& claim) {
  Orders orders;
  const Scheduler::Worker* known = scheduler().find_worker(worker);
  const auto held = known == nullptr ? std::map<AttemptId, JobId>() : known->attempts;
  for (const auto& [attempt, job] : held) {
    if (!contains(claim.running, attempt) && std::ssize(orders.start) < claim.accept) {
      orders.start.push_back(assignment_of(found(store_.attempts.find(attempt), "such attempt")));
    }
  }
  for (const AttemptId attempt : claim.running) {
    // One that ended by the worker's own result needs no stopping.
    if (!held.contains(attempt) && !contains(claim.stopping, attempt)) {
      if (const auto ended = store_.attempts.find(attempt); !ended || !ended->reported) {
        orders.stop.push_back(attempt);
      }
    }
  }
  return orders;
}

JobRecord Farm::job_of(const AttemptRecord& attempt) {
  return found(store_.runs.find_job(attempt.job), "such job");
}

Assignment Farm::assignment_of(const AttemptRecord& attempt) {
  const JobRecord job = job_of(attempt);
  const OpenJob* open = scheduler().find_job(job.id);
  const auto build = job.build ? store_.runs.find_job(*job.build) : std::nullopt;
  return {.attempt = attempt.view.id,
          .job = job.id,
          .run = job.run,
          .spec = job.spec,
          .source = found(store_.runs.find(job.run), "such run").source,
          .inputs =
              build && build->attempt ? store_.attempts.artifacts(*build->attempt) : std::vector<Artifact>(),
          .gpus = attempt.view.gpus,
          .must_link = open != nullptr && open->needs.link};
}

void Farm::append_log(const AttemptRecord& attempt, std::int64_t offset, std::string_view bytes) {
  require_live(attempt);
  const std::int64_t size = store_.attempts.log_size(attempt.view.id);
  if (offset > size) {
    throw Refusal(Refusal::Kind::invalid,
                  formatted("the log has {} bytes, so offset {} would leave a gap", size, offset));
  }
  if (offset + std::ssize(bytes) > size) {
    store_.attempts.append_log(attempt.view.id, bytes.substr(static_cast<std::size_t>(size - offset)));
    job_watchers_.notify(attempt.job);
  }
}

std::string Farm::pin_commit(const AttemptRecord& attempt, const std::string& commit) {
  require_live(attempt);
  require_commit_name(commit);
  const RunId run = job_of(attempt).run;
  store_.runs.pin_commit(run, commit);
  return found(store_.runs.find(run), "such run").source.commit;
}

void Farm::check_result(const JobRecord& job, const AttemptResult& result) const {
  if (!has_ended(result.state) || result.state == JobState::cancelled) {
    throw InputError(formatted("a worker cannot report the state '{}'", name_of(result.state)));
  }
  const bool passed = result.state == JobState::passed;
  if (passed && (result.exit_code != 0 || result.artifacts.empty() != job.spec.build.artifacts.empty())) {
    throw InputError("a pass needs exit code 0, and the artifacts that the job declares");
  }
  if (passed && !result.artifacts.empty() && (!result.audit || !result.audit->problems.empty())) {
    throw InputError("a build with artifacts cannot pass without passing its audit");
  }
  std::set<std::string> paths;
  for (const Artifact& artifact : result.artifacts) {
    if (!stays_inside(artifact.path) || !paths.insert(artifact.path).second) {
      throw InputError(formatted("the artifact path '{}' is not valid, or is given twice", artifact.path));
    }
    if (store_.blobs.size_of(artifact.sha256) != artifact.size) {
      throw Refusal(Refusal::Kind::invalid,
                    formatted("the artifact '{}' has not been uploaded", artifact.path));
    }
  }
}

void Farm::finish(const AttemptRecord& attempt, const AttemptResult& result) {
  if (attempt.reported) {
    return;
  }
  require_live(attempt);
  check_result(job_of(attempt), result);
  decide([&](Scheduler& scheduler) {
    store_.attempts.record_result(attempt.view.id, result);
    return scheduler.finish_attempt(attempt.worker, attempt.view.id, result);
  });
}

void Farm::tick() {
  decide([](Scheduler& scheduler) { return scheduler.tick(); });
}

}  // namespace gpumatrix::server

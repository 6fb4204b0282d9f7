#include "server/farm/farm.hpp"

#include "core/log/log.hpp"
#include "core/matrix/matrix.hpp"
#include "server/farm/completion.hpp"
#include "server/farm/job_view.hpp"
#include "server/farm/open_jobs.hpp"
#include "server/farm/request_error.hpp"
#include "server/farm/suites.hpp"

namespace gpumatrix::server {
namespace {

/// Combines several lambdas into one visitor for std::visit.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

}  // namespace

Farm::Farm(Store& store, Policy policy, Clock clock, Strings private_files, RunChanged run_changed,
           Projects projects)
    : store_(store),
      policy_(policy),
      clock_(std::move(clock)),
      private_paths_(std::move(private_files)),
      run_changed_(std::move(run_changed)),
      projects_(std::move(projects)) {
  private_paths_.push_back(store_.path);
  abandoned_runs_ = store_.history.hidden_runs();
  assess_migrated_runs(store_);
  migrate_test_reports(store_);
  store_.usage.skip_downtime(now());
  store_.matrices.fill_in_projects([](const std::string& text) { return load_matrix(text).project; });
  current_scheduler();
}

Scheduler& Farm::current_scheduler() {
  if (scheduler_) {
    return *scheduler_;
  }
  Scheduler restored(policy_, clock_, store_.attempts.last_id());
  restored.set_launch_explainer(
      [this](const Requirements& requirements) { return hooks_.explain_launch(requirements); });
  Transaction transaction(store_.database);
  for (const std::string& name : store_.drains.names()) {
    restored.set_drained(name, true);
  }
  for (const RunId run : store_.runs.unfinished()) {
    // Keep the run from ending until all of its jobs are restored. If no unfinished job is left, as after a
    // crash in the middle of a retry, allow_end() ends the run.
    restored.keep_open(run);
    std::vector<JobRecord> jobs = store_.jobs.batch(run, 0, policy_.jobs_per_step);
    while (!jobs.empty()) {
      store_decisions(restored.add_jobs(to_open_jobs(jobs, store_, restored, projects_)));
      jobs = store_.jobs.batch(run, jobs.back().id, policy_.jobs_per_step);
    }
    store_decisions(restored.allow_end(run));
  }
  transaction.commit();
  ++epoch_;
  return scheduler_.emplace(std::move(restored));
}

void Farm::apply_event(const std::function<Decisions(Scheduler&)>& event) {
  Scheduler& scheduler = current_scheduler();

  Decisions decisions;
  try {
    Transaction transaction(store_.database);
    decisions = event(scheduler);
    store_decisions(decisions);
    transaction.commit();
  } catch (...) {
    scheduler_.reset();
    throw;
  }

  publish_decisions(decisions);
}

void Farm::store_decisions(const Decisions& decisions) {
  const Time time = now();
  for (const Decision& decision : decisions) {
    std::visit(Overloaded{[&](const AttemptStarted& started) {
                            store_.attempts.record(started, time);
                            store_.jobs.record(started);
                            store_.usage.record(started, time);
                          },
                          [&](const AttemptEnded& ended) {
                            store_.attempts.record(ended, time);
                            store_.usage.record(ended, time);
                          },
                          [&](const RunEnded& ended) {
                            record_run_end(store_, ended, time);
                            run_changed_(ended.run, time);
                          },
                          [&](const JobEnded& ended) { record_job_end(store_, ended, time); },
                          [&](const JobQueued& queued) { store_.jobs.record(queued, time); }},
               decision);
  }
}

void Farm::publish_decisions(const Decisions& decisions) {
  for (const Decision& decision : decisions) {
    std::visit(Overloaded{[&](const RunEnded& ended) {
                            log::info("run {} has ended", ended.run);
                            run_watchers_.notify(ended.run, 0);
                          },
                          [&](const auto& change) {
                            run_watchers_.notify(change.run, change.job);
                            job_watchers_.notify(change.job);
                            if constexpr (requires { change.lease; }) {
                              worker_watchers_.notify(change.lease.worker);
                            }
                          }},
               decision);
    update_counters(decision);
    if (const auto* started = std::get_if<AttemptStarted>(&decision)) {
      hooks_.attempt_started(started->lease.worker);
    } else if (const auto* ended = std::get_if<AttemptEnded>(&decision)) {
      build_cache_.release(ended->lease.attempt);
      waiting_for_space_.erase(ended->lease.attempt);
    }
  }
}

void Farm::update_counters(const Decision& decision) {
  std::visit(Overloaded{[&](const RunEnded& ended) {
                          const RunSummary run = store_.runs.find(ended.run).value_or(RunSummary());
                          ++counters_.runs[run.verdict.value_or(Verdict::incomplete)];
                        },
                        [&](const JobEnded& ended) { ++counters_.jobs[ended.status.state]; },
                        [&](const AttemptStarted& started) {
                          if (const OpenJob* job = scheduler().find_job(started.job)) {
                            counters_.waits[job->requirements.kind].add(started.waited);
                          }
                        },
                        [&](const AttemptEnded& ended) {
                          if (ended.status.state == JobState::errored) {
                            ++counters_.lost_attempts;
                            log::warning("attempt {} of job {} has errored: {}", ended.lease.attempt,
                                         ended.job, ended.status.detail);
                          }
                        },
                        [](const JobQueued& /*queued*/) {}},
             decision);
}

JobView Farm::view_job(JobId id) {
  JobView view = view_of(require_found(store_.jobs.find(id), formatted("job {}", id)), store_);
  explain_wait(view, scheduler());
  return view;
}

std::string Farm::set_drained(const std::string& worker, bool drained) {
  const WorkerRegistry& registry = scheduler().registry();
  const Worker* by_id = registry.find(worker);
  std::string name = by_id != nullptr && by_id->info ? by_id->info->name : worker;
  bool is_registered = false;
  bool is_staying_up = false;
  for (const auto& [id, candidate] : registry.workers()) {
    if (candidate.info && candidate.info->name == name) {
      is_registered = true;
      is_staying_up = is_staying_up || !candidate.leaving;
    }
  }
  const bool was_drained = registry.drained().contains(name);
  if (!is_registered && !was_drained) {
    throw RequestError(RequestError::Kind::not_found, formatted("there is no worker '{}'", worker),
                       "run 'gpumatrix workers' to list the workers");
  }
  if (!drained && !was_drained && !is_staying_up) {
    throw RequestError(RequestError::Kind::conflict,
                       formatted("worker {} is shutting down and cannot be resumed", name),
                       "start it again after it has stopped");
  }
  apply_event([&](Scheduler& scheduler) {
    store_.drains.set(name, drained);
    return scheduler.set_drained(name, drained);
  });
  return name;
}

bool Farm::tick() {
  apply_event([&](Scheduler& scheduler) {
    store_.usage.count_running_attempts(now());
    return scheduler.tick();
  });
  if (!abandoned_runs_.empty() && store_.history.erase_part(abandoned_runs_.back()).was_last) {
    abandoned_runs_.pop_back();
  }
  return scheduler().has_backlog() || !abandoned_runs_.empty();
}

}  // namespace gpumatrix::server

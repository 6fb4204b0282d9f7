#include "server/scheduler/scheduler.hpp"

#include "core/text/units.hpp"

namespace gpumatrix::server {
namespace {

/// True if the earliest time in the schedule has been reached.
bool is_due(const std::set<std::pair<Time, JobId>>& schedule, Time now) {
  return !schedule.empty() && schedule.begin()->first <= now;
}

}  // namespace

Scheduler::Scheduler(Policy policy, Clock clock, AttemptId last_attempt)
    : policy_(policy), clock_(std::move(clock)), last_attempt_(last_attempt) {}

Decisions Scheduler::add_jobs(const std::vector<OpenJob>& jobs) {
  // Record every job before calling admit(). A job can end inside admit(), and if it were the run's only
  // known job, the run would end too.
  for (const OpenJob& open : jobs) {
    jobs_.emplace(open.id, Job{open}).first->second.open_inputs = open.inputs.size();
    runs_[open.run].jobs.insert(open.id);
    for (const JobId input : open.inputs) {
      jobs_.at(input).dependents.insert(open.id);
    }
  }
  Decisions out;
  for (const OpenJob& open : jobs) {
    if (jobs_.contains(open.id)) {
      admit(open, out);
    }
  }
  dispatch_new_subqueues({}, out);
  return out;
}

Decisions Scheduler::allow_end(RunId run) {
  Decisions out;
  // The run may have no keep_open() to undo, because a scheduler that is rebuilt after a failed write forgets
  // those calls.
  if (const auto open = runs_.find(run); open != runs_.end() && open->second.keep_open_count > 0) {
    --open->second.keep_open_count;
    end_run_if_empty(run, out);
  }
  return out;
}

Decisions Scheduler::continue_closing(RunId run) {
  Decisions out;
  close_next_batch(run, out);
  return out;
}

Decisions Scheduler::cancel_run(RunId run, const Status& why) {
  Decisions out;
  start_closing_run(run, why, out);
  dispatch_to_all(out);
  return out;
}

void Scheduler::add_worker(const WorkerId& id, WorkerInfo info) {
  release_reservation(id);
  registry_.register_worker(id, std::move(info), clock_());
}

Decisions Scheduler::remove_worker(const WorkerId& id, const Status& why) {
  Decisions out;
  if (registry_.find(id) != nullptr) {
    drop_worker(id, why, out);
    dispatch_to_all(out);
  }
  return out;
}

Decisions Scheduler::set_condition(const WorkerId& id, const WorkerCondition& condition) {
  Decisions out;
  const std::uint64_t before = registry_.version();
  registry_.set_condition(id, condition);
  if (registry_.version() == before) {
    return out;
  }
  release_reservation(id);
  const auto is_unschedulable = [&](const Queue::Subqueue& subqueue) {
    return registry_.closest_unmet_requirement(subqueue.requirements).has_value();
  };
  if (policy_.closed_fleet) {
    // Ending a job can add and remove subqueues, so search from the start each time.
    auto stuck_subqueue = std::ranges::find_if(queue_.subqueues(), is_unschedulable);
    while (stuck_subqueue != queue_.subqueues().end()) {
      end_as_unschedulable(jobs_.at(queue_.first_in(*stuck_subqueue).rank.job), out);
      stuck_subqueue = std::ranges::find_if(queue_.subqueues(), is_unschedulable);
    }
  }
  dispatch_to_all(out);
  return out;
}

Decisions Scheduler::set_drained(const std::string& machine, bool drained) {
  registry_.set_drained(machine, drained);
  for (const auto& [id, worker] : registry_.workers()) {
    if (registry_.is_draining(worker)) {
      release_reservation(id);
    }
  }
  Decisions out;
  dispatch_to_all(out);
  return out;
}

void Scheduler::set_fetching(const WorkerId& id, const std::vector<AttemptId>& fetching) {
  for (const auto& [attempt, job] : registry_.workers().at(id).attempts) {
    set_lending(jobs_.at(job), contains(fetching, attempt));
  }
}

Decisions Scheduler::open_claim(const WorkerId& id, int wanted) {
  registry_.renew(id, clock_());
  registry_.set_claim_open(id, true, clock_());
  claims_[id] = wanted;
  Decisions out;
  dispatch({id}, out);
  if (!out.empty()) {
    dispatch_within_limits(out);
  }
  return out;
}

void Scheduler::close_claim(const WorkerId& id) {
  claims_.erase(id);
  registry_.set_claim_open(id, false, clock_());
}

void Scheduler::renew_all() {
  for (const auto& [id, worker] : registry_.workers()) {
    registry_.renew(id, clock_());
  }
}

Decisions Scheduler::finish_attempt(const WorkerId& id, AttemptId attempt, const Status& status) {
  Decisions out;
  const Worker* worker = registry_.find(id);
  if (worker == nullptr || !worker->attempts.contains(attempt)) {
    return out;
  }
  apply_attempt_result(jobs_.at(worker->attempts.at(attempt)), status, out);
  // Offer jobs to the whole fleet only if slots or GPUs may have become free on another worker.
  const auto may_affect_other_workers = [&](const Decision& decision) {
    const auto* ended = std::get_if<AttemptEnded>(&decision);
    return ended != nullptr &&
           (ended->lease.worker != id || !worker->info || registry_.any_shared(ended->lease.gpus));
  };
  if (std::ranges::any_of(out, may_affect_other_workers)) {
    dispatch_to_all(out);
  } else {
    dispatch_new_subqueues({id}, out);
  }
  return out;
}

Decisions Scheduler::tick() {
  Decisions out;
  const Time now = clock_();
  // No worker is launched for a job while its project is at its limit, so that wait is not for lack of a
  // worker.
  queue_.update_servable_subqueues(registry_, now, [&](const Queue::Subqueue& subqueue) {
    const Requirements& job = subqueue.requirements;
    return job.max_project_gpus > 0 &&
           spare_project_gpus(jobs_.at(queue_.first_in(subqueue).rank.job)) < job.gpus.count &&
           may_be_served(job);
  });
  bool changed = false;
  while (const auto silent = registry_.find_silent_worker(now - policy_.lease)) {
    drop_worker(*silent,
                {.reason = reason::worker_lost,
                 .detail = "its worker was silent for " + format_duration(policy_.lease)},
                out);
    changed = true;
  }
  while (is_due(pauses_, now)) {
    Job& job = jobs_.at(pauses_.begin()->second);
    dequeue(job);
    enqueue(job, now, now);
    changed = true;
  }
  while (is_due(deadlines_, now) && out.size() < policy_.jobs_per_step) {
    handle_queue_deadline(jobs_.at(deadlines_.begin()->second), out);
    changed = true;
  }
  if (!closing_.empty()) {
    close_next_batch(closing_.begin()->first, out);
  }
  if (changed) {
    dispatch_to_all(out);
  }
  return out;
}

bool Scheduler::has_backlog() const {
  return !closing_.empty() || is_due(deadlines_, clock_());
}

const OpenJob* Scheduler::find_job(JobId id) const {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : &found->second;
}

}  // namespace gpumatrix::server

// The life cycle of a job in the scheduler: how it is queued, attempted, retried and ended.

#include "core/text/format.hpp"
#include "server/scheduler/scheduler.hpp"

namespace gpumatrix::server {
namespace {

/// Returns the status for a job that cannot run, because the job `input_id`, which it needs, has ended with
/// the status `input` and left no usable artifacts.
Status status_without_input(const OpenJob& job, JobId input_id, const Status& input) {
  if (input.state == JobState::cancelled || input.reason == reason::fail_fast) {
    return input;
  }
  const bool has_failed = input.state == JobState::failed;
  Status status{.state = JobState::not_run,
                .reason = has_failed || input.reason == reason::build_failed ? reason::build_failed
                                                                             : reason::not_built};
  if (job.tests_build) {
    status.detail = has_failed ? "its build failed" : "its entry was not built";
  } else {
    status.detail = formatted("it needs job {}, which {}", input_id, has_failed ? "failed" : "was not built");
  }
  return status;
}

}  // namespace

void Scheduler::admit(const OpenJob& open, Decisions& out) {
  Job& job = jobs_.at(open.id);
  if (open.lease) {
    registry_.renew(open.lease->worker, clock_());
    assign_lease(job, *open.lease);
  } else if (const auto closing = closing_.find(open.run); closing != closing_.end()) {
    end_job(job, Status(closing->second), out);
  } else if (open.queued_at) {
    // The job was queued before the server restarted. Give the workers time to reconnect before it can time
    // out.
    enqueue(job, *open.queued_at, clock_() + policy_.lease);
  } else if (open.inputs.empty() ||
             (policy_.closed_fleet && registry_.closest_unmet_requirement(job.requirements))) {
    make_ready(job, out);
  }
}

// NOLINTBEGIN(misc-no-recursion): a job queues or ends its dependents, in chains up to max_needs_depth.

void Scheduler::make_ready(Job& job, Decisions& out, Duration pause) {
  if (policy_.closed_fleet && registry_.closest_unmet_requirement(job.requirements)) {
    end_as_unschedulable(job, out);
    return;
  }
  const Time now = clock_();
  job.queued_at = now;
  if (pause > Duration(0)) {
    job.paused_until = now + pause;
    pauses_.emplace(now + pause, job.id);
  } else {
    enqueue(job, now, now);
  }
  out.emplace_back(JobQueued{.run = job.run,
                             .job = job.id,
                             .infrastructure_failures = job.infrastructure_failures,
                             .retries = job.retries});
}

void Scheduler::end_as_unschedulable(Job& job, Decisions& out) {
  end_job(job,
          {.state = JobState::not_run, .reason = reason::no_worker, .detail = waiting_status(job).detail},
          out);
}

void Scheduler::end_job(Job& job, const Status& status, Decisions& out) {
  const JobId id = job.id;
  const RunId run = job.run;
  dequeue(job);
  // A job can end before its inputs do. Unlink it, or they would count it twice if it were retried meanwhile.
  for (const JobId input : job.inputs) {
    if (const auto found = jobs_.find(input); found != jobs_.end()) {
      found->second.dependents.erase(id);
    }
  }
  out.emplace_back(JobEnded{.run = run, .job = id, .status = status});
  while (!job.dependents.empty()) {
    Job& dependent = jobs_.at(job.dependents.extract(job.dependents.begin()).value());
    --dependent.open_inputs;
    if (!has_testable_artifacts(status)) {
      end_job(dependent, status_without_input(dependent, id, status), out);
    } else if (dependent.open_inputs == 0) {
      make_ready(dependent, out);
    }
  }
  jobs_.erase(id);
  runs_.at(run).jobs.erase(id);
  end_run_if_empty(run, out);
}

// NOLINTEND(misc-no-recursion)

void Scheduler::end_run_if_empty(RunId run, Decisions& out) {
  if (const Run& open = runs_.at(run); open.jobs.empty() && open.keep_open_count == 0) {
    runs_.erase(run);
    closing_.erase(run);
    out.emplace_back(RunEnded{.run = run});
  }
}

void Scheduler::enqueue(Job& job, Time since, Time not_before) {
  // It is not known in advance whether a build links, and some cross compilers can only produce objects. If
  // any worker can link for this build, require that. Otherwise let a worker that cannot link try the build.
  if (job.requirements.kind == JobKind::build && !job.requirements.link) {
    Requirements with_linking = job.requirements;
    with_linking.link = true;
    job.requirements.link = !registry_.closest_unmet_requirement(with_linking);
  }

  job.subqueue_position = queue_.add(job);
  if (job.queue_timeout || !policy_.closed_fleet) {
    set_deadline(job, std::max(since + job.queue_timeout.value_or(policy_.queue_timeout), not_before));
  }
}

void Scheduler::set_deadline(Job& job, Time deadline) {
  if (job.deadline) {
    deadlines_.erase({*job.deadline, job.id});
  }
  job.deadline = deadline;
  deadlines_.emplace(deadline, job.id);
}

void Scheduler::dequeue(Job& job) {
  if (job.subqueue_position) {
    queue_.remove(job, *job.subqueue_position);
    job.subqueue_position.reset();
  }
  if (job.deadline) {
    deadlines_.erase({*job.deadline, job.id});
    job.deadline.reset();
  }
  if (job.paused_until) {
    pauses_.erase({*job.paused_until, job.id});
    job.paused_until.reset();
  }
  if (job.reserved_by) {
    release_reservation(*job.reserved_by);
  }
}

void Scheduler::assign_lease(Job& job, const Lease& lease) {
  job.lease = lease;
  registry_.add_lease(lease, job);
  if (job.requirements.share > 1) {
    partly_free_workers_.insert(lease.worker);
  }
  queue_.adjust_running_count(job.project, 1);
}

void Scheduler::set_lending(Job& job, bool lends) {
  if (!job.lease || job.lends_gpus == lends) {
    return;
  }
  job.lends_gpus = lends;
  registry_.adjust_lender_count(job.lease->gpus, lends ? 1 : -1);
  if (lends) {
    partly_free_workers_.insert(job.lease->worker);
  } else {
    partly_free_workers_.extract(job.lease->worker);
  }
}

void Scheduler::end_attempt(Job& job, const Status& status, Decisions& out) {
  set_lending(job, false);
  if (!job.lease) {
    return;
  }
  const Lease lease = *job.lease;
  job.lease.reset();
  registry_.remove_lease(lease, job);
  if (job.requirements.share > 1) {
    partly_free_workers_.extract(lease.worker);
  }
  queue_.adjust_running_count(job.project, -1);
  out.emplace_back(AttemptEnded{.run = job.run, .job = job.id, .lease = lease, .status = status});
}

void Scheduler::apply_attempt_result(Job& job, const Status& status, Decisions& out) {
  const std::string machine = job.lease ? job.lease->machine : "";
  end_attempt(job, status, out);
  // Do not retry a job whose artifact did not fit on the server's disk. A rebuild would be just as large.
  const bool is_final = status.state == JobState::passed || status.state == JobState::failed ||
                        status.reason == reason::server_disk_full;
  if (is_retriable_failure(status) && job.retries < job.max_retries) {
    ++job.retries;
    make_ready(job, out);
  } else if (status.reason == reason::shared_gpu && job.requirements.share > 1) {
    job.requirements.share = 1;
    job.requirements.share_group.clear();
    make_ready(job, out);
  } else if (status.state == JobState::failed && job.fails_fast) {
    const RunId run = job.run;
    const std::string detail = formatted("job {} failed, and fail_fast is set for the run", job.id);
    end_job(job, status, out);
    start_closing_run(run, {.state = JobState::not_run, .reason = reason::fail_fast, .detail = detail}, out);
  } else if (is_final) {
    end_job(job, status, out);
  } else if (status.reason == reason::cannot_link && !job.requirements.link) {
    job.requirements.link = true;
    make_ready(job, out);
  } else {
    handle_infrastructure_failure(job, machine, status, out);
  }
}

void Scheduler::handle_infrastructure_failure(Job& job, const std::string& machine, const Status& status,
                                              Decisions& out) {
  ++job.infrastructure_failures;
  if (job.infrastructure_failures < policy_.max_attempts) {
    add_unique(job.failed_machines, machine);
    make_ready(job, out, pause_after_error(job, status));
  } else {
    const std::string detail =
        formatted("{} (tried {})", status.detail,
                  count_of(static_cast<std::size_t>(job.infrastructure_failures), "time"));
    end_job(job, {.state = JobState::errored, .reason = status.reason, .detail = detail}, out);
  }
}

/// Returns how long to wait before a retry, since an immediate retry on the same machine would most likely
/// hit the same error. The pause is zero if another machine can run the job, or if the worker is gone.
Duration Scheduler::pause_after_error(const Job& job, const Status& error) const {
  if (error.reason == reason::worker_lost ||
      registry_.has_untried_worker(job.requirements, job.failed_machines)) {
    return Duration(0);
  }
  constexpr int max_backoff_steps = 3;
  return policy_.retry_pause * (1 << (2 * std::min(job.infrastructure_failures - 1, max_backoff_steps)));
}

void Scheduler::handle_queue_deadline(Job& job, Decisions& out) {
  const Duration timeout = job.queue_timeout.value_or(policy_.queue_timeout);
  // Retrying on a machine where the job has errored is better than letting the job time out.
  if (!job.failed_machines.empty() && !registry_.closest_unmet_requirement(job.requirements)) {
    dequeue(job);
    job.failed_machines.clear();
    enqueue(job, clock_() - timeout, clock_() + policy_.lease);
    return;
  }
  // The default timeout counts only from the last time that some worker could have run the job.
  if (!job.queue_timeout && job.subqueue_position) {
    const bool is_servable = !registry_.closest_unmet_requirement(job.requirements);
    const Time deadline = (is_servable ? clock_() : (*job.subqueue_position)->last_servable) + timeout;
    if (deadline > clock_()) {
      set_deadline(job, deadline);
      return;
    }
  }
  const std::string detail = formatted("{}, and its queue_timeout of {} has expired",
                                       waiting_status(job).detail, format_duration(timeout));
  end_job(job, {.state = JobState::not_run, .reason = reason::queue_timeout, .detail = detail}, out);
}

void Scheduler::start_closing_run(RunId run, const Status& status, Decisions& out) {
  if (!runs_.contains(run)) {
    return;
  }
  closing_.try_emplace(run, status);
  close_next_batch(run, out);
  if (!runs_.contains(run)) {
    return;
  }
  // Later batches end the remaining jobs. Stop the running ones and dequeue the others now, so that no worker
  // spends time on them.
  std::vector<JobId> running;
  for (const JobId id : runs_.at(run).jobs) {
    Job& job = jobs_.at(id);
    dequeue(job);
    if (job.lease) {
      running.push_back(id);
    }
  }
  for (const JobId id : running) {
    close_job(jobs_.at(id), out);
  }
}

void Scheduler::close_next_batch(RunId run, Decisions& out) {
  const std::size_t limit = out.size() + policy_.jobs_per_step;
  while (is_closing(run) && !runs_.at(run).jobs.empty() && out.size() < limit) {
    close_job(jobs_.at(*runs_.at(run).jobs.begin()), out);
  }
}

void Scheduler::close_job(Job& job, Decisions& out) {
  const Status status = closing_.at(job.run);
  end_attempt(job, {.state = JobState::cancelled, .reason = status.reason, .detail = status.detail}, out);
  end_job(job, status, out);
}

void Scheduler::drop_worker(const WorkerId& id, const Status& why, Decisions& out) {
  close_claim(id);
  release_reservation(id);
  registry_.retire(id);
  const auto& attempts = registry_.workers().at(id).attempts;
  while (!attempts.empty()) {
    apply_attempt_result(jobs_.at(attempts.begin()->second), why, out);
  }
  registry_.erase(id);
  for (auto& [resource, workers] : idle_workers_) {
    workers.erase(id);
  }
}

}  // namespace gpumatrix::server

#include "server/scheduler/scheduler.hpp"

#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_known_lacks = 256;

/// The GPUs that a job would take on this worker (none for a build), or nothing if it has no room just now.
std::optional<std::vector<Gpu>> find_room(const Needs& needs, const Scheduler::Worker& worker) {
  if (!worker.info || find_lack(needs, *worker.info) != Lack::nothing) {
    return std::nullopt;
  }
  std::vector<Gpu> gpus;
  if (needs.kind == JobKind::build) {
    return worker.builds < worker.info->slots ? std::optional(gpus) : std::nullopt;
  }
  for (const Gpu& gpu : worker.info->gpus) {
    if (std::ssize(gpus) < needs.gpus.count && needs.gpus.matches(gpu) &&
        !worker.busy_gpus.contains(gpu.uuid)) {
      gpus.push_back(gpu);
    }
  }
  return std::ssize(gpus) == needs.gpus.count ? std::optional(gpus) : std::nullopt;
}

/// What becomes of a cell whose build left nothing to test.
Status without_build(const Status& build) {
  if (build.state == JobState::cancelled) {
    return build;
  }
  if (build.state == JobState::failed) {
    return {.state = JobState::not_run, .reason = reason::build_failed, .detail = "its build failed"};
  }
  return {.state = JobState::not_run, .reason = reason::not_built, .detail = "its entry was not built"};
}

}  // namespace

Scheduler::Scheduler(Policy policy, Clock clock, AttemptId last_attempt)
    : policy_(policy), clock_(std::move(clock)), last_attempt_(last_attempt) {}

Decisions Scheduler::add_jobs(const std::vector<OpenJob>& jobs) {
  // All are known before any can end, or a run would seem to be over with its first job.
  for (const OpenJob& open : jobs) {
    jobs_.emplace(open.id, Job{open});
    runs_[open.run].insert(open.id);
    if (open.waits_for) {
      jobs_.at(*open.waits_for).cells.push_back(open.id);
    }
  }
  Decisions out;
  for (const OpenJob& open : jobs) {
    if (jobs_.contains(open.id)) {
      admit(open, out);
    }
  }
  dispatch_to_all(out);
  return out;
}

void Scheduler::admit(const OpenJob& open, Decisions& out) {
  Job& job = jobs_.at(open.id);
  if (open.lease) {
    hold(job, *open.lease);
    renew(open.lease->worker);
  } else if (open.queued_at) {
    // After a restart, workers get one lease's time to come back before anything times out.
    enqueue(job, *open.queued_at, clock_() + policy_.lease);
  } else if (!open.waits_for || (policy_.closed_fleet && nearest_lack(job.needs) != Lack::nothing)) {
    make_ready(job, out);
  }
}

Decisions Scheduler::cancel_run(RunId run) {
  const Status cancelled{
      .state = JobState::cancelled, .reason = reason::cancelled, .detail = "the run was cancelled"};
  Decisions out;
  while (runs_.contains(run)) {
    Job& job = jobs_.at(*runs_.at(run).begin());
    release(job, cancelled, out);
    end(job, cancelled, out);
  }
  dispatch_to_all(out);
  return out;
}

void Scheduler::add_worker(const WorkerId& id, WorkerInfo info) {
  workers_[id].info = std::move(info);
  known_lacks_.clear();
  renew(id);
}

Decisions Scheduler::remove_worker(const WorkerId& id, const Status& why) {
  Decisions out;
  if (workers_.contains(id)) {
    drop_worker(id, why, out);
    dispatch_to_all(out);
  }
  return out;
}

Decisions Scheduler::open_claim(const WorkerId& id, int wanted) {
  Decisions out;
  close_claim(id);
  renew(id);
  if (wanted > 0) {
    workers_.at(id).wanted = wanted;
    claiming_.insert(id);
    dispatch({id}, out);
  }
  return out;
}

void Scheduler::close_claim(const WorkerId& id) {
  if (claiming_.erase(id) > 0) {
    workers_.at(id).wanted = 0;
  }
}

Decisions Scheduler::finish_attempt(const WorkerId& id, AttemptId attempt, const Status& status) {
  Decisions out;
  const Worker* worker = find_worker(id);
  if (worker == nullptr || !worker->attempts.contains(attempt)) {
    return out;
  }
  settle(jobs_.at(worker->attempts.at(attempt)), status, out);
  if (std::ranges::any_of(out, [](const Decision& d) { return std::holds_alternative<JobQueued>(d); })) {
    dispatch_to_all(out);
  } else if (claiming_.contains(id)) {
    dispatch({id}, out);
  }
  return out;
}

Decisions Scheduler::tick() {
  Decisions out;
  const Time now = clock_();
  while (!workers_by_last_seen_.empty() && workers_by_last_seen_.begin()->first + policy_.lease <= now) {
    const WorkerId id = workers_by_last_seen_.begin()->second;
    drop_worker(id,
                {.reason = reason::worker_lost,
                 .detail = "its worker was silent for " + format_duration(policy_.lease)},
                out);
  }
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    Job& job = jobs_.at(deadlines_.begin()->second);
    const std::string detail = formatted("{}, and its queue_timeout of {} is over", why_waiting(job).detail,
                                         format_duration(job.queue_timeout.value_or(policy_.queue_timeout)));
    end(job, {.state = JobState::not_run, .reason = reason::queue_timeout, .detail = detail}, out);
  }
  if (!out.empty()) {
    dispatch_to_all(out);
  }
  return out;
}

const OpenJob* Scheduler::find_job(JobId id) const {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : &found->second;
}

Status Scheduler::why_waiting(const OpenJob& job) const {
  const Lack lack = nearest_lack(job.needs);
  if (lack == Lack::nothing && job.waits_for) {
    return {.state = JobState::queued, .reason = reason::build, .detail = "its build has not ended"};
  }
  return {.state = JobState::queued,
          .reason = lack == Lack::nothing ? reason::busy : reason::no_worker,
          .detail = describe_lack(job.needs, lack)};
}

const Scheduler::Worker* Scheduler::find_worker(const WorkerId& id) const {
  const auto found = workers_.find(id);
  return found == workers_.end() ? nullptr : &found->second;
}

void Scheduler::make_ready(Job& job, Decisions& out) {
  if (policy_.closed_fleet && nearest_lack(job.needs) != Lack::nothing) {
    end(job, {.state = JobState::not_run, .reason = reason::no_worker, .detail = why_waiting(job).detail},
        out);
    return;
  }
  job.waits_for.reset();
  const Time now = clock_();
  enqueue(job, now, now);
  out.emplace_back(JobQueued{.run = job.run, .job = job.id, .setbacks = job.setbacks});
}

void Scheduler::enqueue(Job& job, Time since, Time not_before) {
  // A worker that can only make objects gets a build only where no other could link it.
  if (job.needs.kind == JobKind::build && !job.needs.link) {
    job.needs.link = true;
    job.needs.link = nearest_lack(job.needs) == Lack::nothing;
  }
  auto lane = std::ranges::find(lanes_, job.needs, &Lane::needs);
  if (lane == lanes_.end()) {
    lane = lanes_.insert(lane, {.needs = job.needs});
  }
  lane->jobs.insert(job.id);
  job.lane = lane;
  if (job.queue_timeout || !policy_.closed_fleet) {
    const Time deadline = std::max(since + job.queue_timeout.value_or(policy_.queue_timeout), not_before);
    job.deadline = deadline;
    deadlines_.emplace(deadline, job.id);
  }
}

void Scheduler::dequeue(Job& job) {
  if (const auto lane = std::exchange(job.lane, std::nullopt)) {
    (*lane)->jobs.erase(job.id);
    if ((*lane)->jobs.empty()) {
      lanes_.erase(*lane);
    }
  }
  if (const auto deadline = std::exchange(job.deadline, std::nullopt)) {
    deadlines_.erase({*deadline, job.id});
  }
}

void Scheduler::hold(Job& job, const Lease& lease) {
  job.lease = lease;
  Worker& worker = workers_[lease.worker];
  worker.attempts.emplace(lease.attempt, job.id);
  worker.builds += job.needs.kind == JobKind::build ? 1 : 0;
  for (const Gpu& gpu : lease.gpus) {
    worker.busy_gpus.insert(gpu.uuid);
  }
}

void Scheduler::release(Job& job, const Status& status, Decisions& out) {
  const std::optional<Lease> lease = std::exchange(job.lease, std::nullopt);
  if (!lease) {
    return;
  }
  Worker& worker = workers_.at(lease->worker);
  worker.attempts.erase(lease->attempt);
  worker.builds -= job.needs.kind == JobKind::build ? 1 : 0;
  for (const Gpu& gpu : lease->gpus) {
    worker.busy_gpus.erase(gpu.uuid);
  }
  out.emplace_back(AttemptEnded{.run = job.run, .job = job.id, .lease = *lease, .status = status});
}

/// Ends the job's attempt. The user's result ends the job too; ours gets it another try.
void Scheduler::settle(Job& job, const Status& status, Decisions& out) {
  release(job, status, out);
  if (status.state == JobState::passed || status.state == JobState::failed) {
    end(job, status, out);
  } else if (status.reason == reason::cannot_link && !job.needs.link) {
    job.needs.link = true;
    make_ready(job, out);
  } else if (++job.setbacks < policy_.max_attempts) {
    make_ready(job, out);
  } else {
    const std::string detail = formatted("{} (tried {} times)", status.detail, job.setbacks);
    end(job, {.state = JobState::errored, .reason = status.reason, .detail = detail}, out);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): a build ends its cells, and cells have none of their own.
void Scheduler::end(Job& job, const Status& status, Decisions& out) {
  const JobId id = job.id;
  const RunId run = job.run;
  dequeue(job);
  out.emplace_back(JobEnded{.run = run, .job = id, .status = status});
  for (const JobId cell_id : job.cells) {
    const auto cell = jobs_.find(cell_id);
    if (cell != jobs_.end() && leaves_artifacts(status)) {
      make_ready(cell->second, out);
    } else if (cell != jobs_.end()) {
      end(cell->second, without_build(status), out);
    }
  }
  jobs_.erase(id);
  runs_.at(run).erase(id);
  if (runs_.at(run).empty()) {
    runs_.erase(run);
    out.emplace_back(RunEnded{.run = run});
  }
}

void Scheduler::drop_worker(const WorkerId& id, const Status& why, Decisions& out) {
  close_claim(id);
  Worker& worker = workers_.at(id);
  worker.info.reset();
  known_lacks_.clear();
  while (!worker.attempts.empty()) {
    settle(jobs_.at(worker.attempts.begin()->second), why, out);
  }
  workers_by_last_seen_.erase({worker.last_seen, id});
  workers_.erase(id);
}

void Scheduler::dispatch_to_all(Decisions& out) {
  if (!lanes_.empty()) {
    dispatch({claiming_.begin(), claiming_.end()}, out);
  }
}

/// One job to each worker in turn, so that work spreads over the fleet before it piles up on a machine.
void Scheduler::dispatch(std::vector<WorkerId> candidates, Decisions& out) {
  std::erase_if(candidates, [&](const WorkerId& id) { return !give_one_job(id, out); });
  const std::vector<WorkerId> served = candidates;
  while (!candidates.empty()) {
    std::erase_if(candidates, [&](const WorkerId& id) { return !give_one_job(id, out); });
  }
  // Their claims are answered now.
  for (const WorkerId& id : served) {
    close_claim(id);
  }
}

bool Scheduler::give_one_job(const WorkerId& id, Decisions& out) {
  Worker& worker = workers_.at(id);
  if (worker.wanted <= 0 || !worker.info) {
    return false;
  }
  std::optional<JobId> oldest;
  std::vector<Gpu> gpus;
  for (const Lane& lane : lanes_) {
    const JobId head = *lane.jobs.begin();
    if (auto room = !oldest || head < *oldest ? find_room(lane.needs, worker) : std::nullopt) {
      oldest = head;
      gpus = std::move(*room);
    }
  }
  if (!oldest) {
    return false;
  }
  Job& job = jobs_.at(*oldest);
  const Lease lease{.attempt = ++last_attempt_, .worker = id, .gpus = gpus};
  out.emplace_back(
      AttemptStarted{.run = job.run, .job = job.id, .lease = lease, .worker_name = worker.info->name});
  dequeue(job);
  hold(job, lease);
  --worker.wanted;
  return true;
}

void Scheduler::renew(const WorkerId& id) {
  Worker& worker = workers_.at(id);
  workers_by_last_seen_.erase({worker.last_seen, id});
  worker.last_seen = clock_();
  workers_by_last_seen_.emplace(worker.last_seen, id);
}

Lack Scheduler::nearest_lack(const Needs& needs) const {
  if (const auto known = std::ranges::find(known_lacks_, needs, &std::pair<Needs, Lack>::first);
      known != known_lacks_.end()) {
    return known->second;
  }
  // A worker with nothing stands in for an empty fleet.
  Lack nearest = find_lack(needs, {});
  for (auto at = workers_.begin(); at != workers_.end() && nearest != Lack::nothing; ++at) {
    if (const auto& info = at->second.info) {
      nearest = std::max(nearest, find_lack(needs, *info));
    }
  }
  if (known_lacks_.size() >= max_known_lacks) {
    known_lacks_.clear();
  }
  known_lacks_.emplace_back(needs, nearest);
  return nearest;
}

}  // namespace gpumatrix::server

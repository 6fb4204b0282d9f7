// The scheduler's choice of which job goes to which worker.

#include "server/scheduler/scheduler.hpp"

namespace gpumatrix::server {

void Scheduler::dispatch_to_all(Decisions& out) {
  std::vector<WorkerId> workers;
  if (!queue_.lanes().empty()) {
    std::ranges::transform(claims_, std::back_inserter(workers),
                           [](const auto& claim) { return claim.first; });
  }
  dispatch(std::move(workers), out);
}

/// One job to each worker in turn, so that work spreads over the fleet before it piles up on a machine.
void Scheduler::dispatch(std::vector<WorkerId> workers, Decisions& out) {
  std::set<WorkerId> served;
  while (!workers.empty() || !done_saving_.empty()) {
    std::ranges::move(std::exchange(done_saving_, {}), std::back_inserter(workers));
    std::erase_if(workers, [&](const WorkerId& id) { return !give_one_job(id, out); });
    served.insert(workers.begin(), workers.end());
  }
  // Their claims are answered now.
  for (const WorkerId& id : served) {
    close_claim(id);
  }
}

bool Scheduler::give_one_job(const WorkerId& id, Decisions& out) {
  const auto claim = claims_.find(id);
  if (claim == claims_.end() || claim->second <= 0) {
    return false;
  }
  const std::optional<WorkerInfo>& info = roster_.workers().at(id).info;
  if (!info) {
    return false;
  }
  std::vector<Gpu> saved;
  for (const Turn& turn : turns_at(id, *info)) {
    Job& job = jobs_.at(turn.job);
    const bool is_build = job.needs.kind == JobKind::build;
    std::vector<Gpu> gpus = is_build ? std::vector<Gpu>() : roster_.free_gpus(job.needs, *info, saved);
    if (is_build || std::ssize(gpus) == job.needs.gpus.count) {
      const Lease lease{.attempt = ++last_attempt_, .worker = id, .machine = info->name, .gpus = gpus};
      out.emplace_back(AttemptStarted{.run = job.run, .job = job.id, .lease = lease});
      dequeue(job);
      hold(job, lease);
      --claim->second;
      return true;
    }
    // Jobs of one GPU would take each card as it came free. Only one worker saves up for a job, so that the
    // rest of the fleet stays busy.
    if (saved.empty() && !gpus.empty() && job.saver.value_or(id) == id) {
      if (!job.saver) {
        stop_saving(id);
        job.saver = id;
        savings_[id] = job.id;
      }
      saved = std::move(gpus);
    }
  }
  return false;
}

/// In order, the first job of each lane that the worker has any room for.
std::vector<Turn> Scheduler::turns_at(const WorkerId& id, const WorkerInfo& info) const {
  const Worker& worker = roster_.workers().at(id);
  const auto is_open_to = [&](const Needs& needs, const Strings& lost_on) {
    const bool has_room =
        needs.kind == JobKind::build ? worker.builds < info.slots : !roster_.free_gpus(needs, info).empty();
    return has_room && roster_.suits(worker, needs, lost_on);
  };
  std::vector<Turn> turns;
  for (const Queue::Lane& lane : queue_.lanes()) {
    if (is_open_to(lane.needs, lane.lost_on)) {
      turns.push_back(queue_.first_in(lane));
    }
  }
  // The job that it saves for has had its turn, and now yields only to a higher priority.
  if (const auto saving = savings_.find(id); saving != savings_.end()) {
    if (const Job& job = jobs_.at(saving->second); is_open_to(job.needs, job.lost_on)) {
      turns.push_back({.lowness = -job.priority, .running = -1, .job = job.id});
    }
  }
  std::ranges::sort(turns);
  return turns;
}

void Scheduler::stop_saving(const WorkerId& id) {
  if (const auto saving = savings_.extract(id)) {
    done_saving_.push_back(saving.key());
    jobs_.at(saving.mapped()).saver.reset();
  }
}

}  // namespace gpumatrix::server

// The scheduler's choice of which job goes to which worker.

#include "server/scheduler/scheduler.hpp"

namespace gpumatrix::server {

void Scheduler::dispatch_to_all(Decisions& out) {
  std::vector<WorkerId> workers;
  for (const auto& [id, wanted] : claims_) {
    if (!lenders_.contains(id)) {
      workers.push_back(id);
    }
  }
  dispatch(std::move(workers), out);
  dispatch_to_lenders(out);
}

/// They come last, since a job on a GPU that is only lent may have to wait for its holder.
void Scheduler::dispatch_to_lenders(Decisions& out) {
  dispatch({lenders_.begin(), lenders_.end()}, out);
  queue_.mark_lanes_old();
}

void Scheduler::dispatch_new_lanes(std::vector<WorkerId> workers, Decisions& out) {
  // One that is asked for a lane may take from another, and then the next must be asked.
  std::set<WorkerId> asked(workers.begin(), workers.end());
  for (bool is_first = true;; is_first = false) {
    for (const Queue::Lane& lane : queue_.lanes()) {
      if (lane.is_new) {
        find_takers(lane, asked, workers);
      }
    }
    if (workers.empty() && !is_first) {
      break;
    }
    std::ranges::sort(workers);
    dispatch(std::exchange(workers, {}), out);
  }
  if (std::ranges::any_of(queue_.lanes(), &Queue::Lane::is_new)) {
    dispatch_to_lenders(out);
  }
}

void Scheduler::find_takers(const Queue::Lane& lane, std::set<WorkerId>& asked,
                            std::vector<WorkerId>& takers) {
  const std::vector<Capability>& capabilities = lane.needs.gpus.group.capabilities;
  const auto rooms = lane.needs.kind == JobKind::build
                         ? std::vector<Room>(1)
                         : std::vector<Room>(capabilities.begin(), capabilities.end());
  int wanted = lane.size;
  for (const Room& room : rooms) {
    std::set<WorkerId>& idle = idle_[room];
    for (auto at = idle.begin(); at != idle.end() && wanted > 0;) {
      if (!has_room(*at, room)) {
        at = idle.erase(at);
        continue;
      }
      if (roster_.suits(roster_.workers().at(*at), lane.needs, lane.lost_on) && asked.insert(*at).second) {
        takers.push_back(*at);
        // A job of several GPUs should go to a worker that has them all free, if there is one.
        wanted -= lane.needs.gpus.count > 1 ? 0 : 1;
      }
      ++at;
    }
  }
}

bool Scheduler::has_room(const WorkerId& id, const Room& room) const {
  const Worker* worker = roster_.find(id);
  if (worker == nullptr || !worker->info || !claims_.contains(id)) {
    return false;
  }
  const auto is_free = [&](const Gpu& gpu) { return gpu.capability == room && !roster_.is_busy(gpu); };
  return room ? std::ranges::any_of(worker->info->gpus, is_free) : worker->builds < worker->info->slots;
}

void Scheduler::note_rooms(const WorkerId& id) {
  const Worker* worker = roster_.find(id);
  if (worker == nullptr || !worker->info) {
    return;
  }
  if (has_room(id, Room())) {
    idle_[Room()].insert(id);
  }
  for (const Gpu& gpu : worker->info->gpus) {
    if (!roster_.is_busy(gpu)) {
      idle_[gpu.capability].insert(id);
    }
  }
}

/// One job to each worker in turn, so that work spreads over the fleet before it piles up on a machine.
void Scheduler::dispatch(std::vector<WorkerId> workers, Decisions& out) {
  std::ranges::for_each(workers, [&](const WorkerId& id) { note_rooms(id); });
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
    Job& job = jobs_.at(turn.rank.job);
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
      turns.push_back({.negated_priority = -job.priority, .running = -1, .rank = Rank::of(job)});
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

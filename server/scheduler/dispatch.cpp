// The scheduler's choice of which job goes to which worker.

#include <limits>
#include <ranges>

#include "server/scheduler/scheduler.hpp"

namespace gpumatrix::server {

void Scheduler::dispatch_to_all(Decisions& out) {
  offer_to_all(out);
  dispatch_within_limits(out);
}

void Scheduler::offer_to_all(Decisions& out) {
  std::vector<WorkerId> workers;
  for (const auto& [id, wanted] : claims_) {
    if (!partly_free_workers_.contains(id)) {
      workers.push_back(id);
    }
  }
  dispatch(std::move(workers), out);
  dispatch_to_partly_free(out);
}

/// Call this after the other workers have been offered jobs. An idle GPU is better than one that another job
/// holds.
void Scheduler::dispatch_to_partly_free(Decisions& out) {
  std::vector<WorkerId> workers;
  std::ranges::unique_copy(partly_free_workers_, std::back_inserter(workers));
  dispatch(std::move(workers), out);
  queue_.mark_subqueues_old();
}

void Scheduler::dispatch_new_subqueues(std::vector<WorkerId> workers, Decisions& out) {
  // A worker that is chosen for one subqueue may take a job from another subqueue instead. So repeat the
  // search until it finds no worker that has not been asked yet.
  std::set<WorkerId> asked(workers.begin(), workers.end());
  const auto add_candidates = [&] {
    for (const Queue::Subqueue& subqueue : queue_.subqueues()) {
      if (subqueue.is_new) {
        find_candidate_workers(subqueue, asked, workers);
      }
    }
  };
  add_candidates();
  // Run the loop once even if `workers` is empty, because dispatch() also offers jobs to
  // `unreserved_workers_`.
  do {
    std::ranges::sort(workers);
    dispatch(std::exchange(workers, {}), out);
    add_candidates();
  } while (!workers.empty());
  if (std::ranges::any_of(queue_.subqueues(), &Queue::Subqueue::is_new)) {
    dispatch_to_partly_free(out);
  }
  dispatch_within_limits(out);
}

void Scheduler::dispatch_within_limits(Decisions& out) {
  const auto may_start = [&](const Queue::Subqueue& subqueue) {
    const Requirements& job = subqueue.requirements;
    return job.max_project_gpus > 0 &&
           (job.share > 1 ||
            registry_.project_gpus().count(job.project) + job.gpus.count <= job.max_project_gpus);
  };
  while (std::ranges::any_of(queue_.subqueues(), may_start)) {
    const std::size_t before = out.size();
    offer_to_all(out);
    if (out.size() == before) {
      break;
    }
  }
}

bool Scheduler::may_be_served(const Requirements& requirements) const {
  return !registry_.closest_unmet_requirement(requirements) ||
         (explain_launch_ && !explain_launch_(requirements).empty());
}

int Scheduler::spare_project_gpus(const OpenJob& job) const {
  if (job.requirements.max_project_gpus == 0) {
    return std::numeric_limits<int>::max();
  }
  const auto order_of = [](const DispatchKey& key) { return std::pair(key.negated_priority, key.rank); };
  auto first = std::pair(-job.priority, Rank::for_job(job));
  int kept = 0;
  for (const Queue::Subqueue& subqueue : queue_.subqueues()) {
    const Requirements& other = subqueue.requirements;
    if (other.max_project_gpus > 0 && other.project == job.project &&
        order_of(queue_.first_in(subqueue)) < first && may_be_served(other)) {
      first = order_of(queue_.first_in(subqueue));
      kept = other.gpus.count;
    }
  }
  return job.requirements.max_project_gpus - registry_.project_gpus().count(job.project) - kept;
}

void Scheduler::find_candidate_workers(const Queue::Subqueue& subqueue, std::set<WorkerId>& asked,
                                       std::vector<WorkerId>& candidates) {
  const Requirements& requirements = subqueue.requirements;
  const std::vector<Capability>& capabilities = requirements.gpus.group.capabilities;
  std::vector<Resource> resources(capabilities.begin(), capabilities.end());
  if (!requirements.uses_gpus()) {
    resources.assign(1, build_slot);
  } else if (requirements.gpus.is_any()) {
    std::ranges::remove_copy(std::views::keys(idle_workers_), std::back_inserter(resources), build_slot);
  }
  int wanted = subqueue.size;
  for (const Resource& resource : resources) {
    std::set<WorkerId>& idle = idle_workers_[resource];
    for (auto at = idle.begin(); at != idle.end() && wanted > 0;) {
      if (!has_free_resource(*at, resource)) {
        at = idle.erase(at);
        continue;
      }
      if (registry_.should_offer(registry_.workers().at(*at), subqueue.requirements,
                                 subqueue.failed_machines) &&
          asked.insert(*at).second) {
        candidates.push_back(*at);
        // A job that asks for several GPUs, or for CPUs or memory, should go to a worker that has all of that
        // free, so ask every idle worker.
        if (requirements.gpus.count <= 1 && requirements.resources.is_empty()) {
          --wanted;
        }
      }
      ++at;
    }
  }
}

bool Scheduler::has_free_resource(const WorkerId& id, const Resource& resource) const {
  const Worker* worker = registry_.find(id);
  if (worker == nullptr || !worker->info || !claims_.contains(id)) {
    return false;
  }
  if (resource == build_slot) {
    return worker->used_slots < worker->info->slots;
  }
  const auto is_free = [&](const Gpu& gpu) { return gpu.capability == resource && !registry_.is_busy(gpu); };
  return std::ranges::any_of(worker->info->gpus, is_free);
}

void Scheduler::record_free_resources(const WorkerId& id) {
  const Worker* worker = registry_.find(id);
  if (worker == nullptr || !worker->info) {
    return;
  }
  if (has_free_resource(id, build_slot)) {
    idle_workers_[build_slot].insert(id);
  }
  for (const Gpu& gpu : worker->info->gpus) {
    if (!registry_.is_busy(gpu)) {
      idle_workers_[gpu.capability].insert(id);
    }
  }
}

/// Assigns jobs round-robin, so that work spreads over the fleet before it piles up on one machine.
void Scheduler::dispatch(std::vector<WorkerId> workers, Decisions& out) {
  std::ranges::for_each(workers, [&](const WorkerId& id) { record_free_resources(id); });
  std::set<WorkerId> served;
  while (!workers.empty() || !unreserved_workers_.empty()) {
    std::ranges::move(std::exchange(unreserved_workers_, {}), std::back_inserter(workers));
    std::erase_if(workers, [&](const WorkerId& id) { return !assign_one_job(id, out); });
    served.insert(workers.begin(), workers.end());
  }
  // A claim is answered as soon as it has jobs, so close the claims of the workers that got any.
  for (const WorkerId& id : served) {
    close_claim(id);
  }
}

bool Scheduler::assign_one_job(const WorkerId& id, Decisions& out) {
  const auto claim = claims_.find(id);
  if (claim == claims_.end() || claim->second <= 0) {
    return false;
  }
  const std::optional<WorkerInfo>& info = registry_.workers().at(id).info;
  if (!info) {
    return false;
  }
  const Resources free = info->resources - registry_.workers().at(id).used_resources;
  // The job that this worker keeps its free GPUs for, and its free CPUs and memory if the job asks for any.
  const Job* awaited = nullptr;
  std::vector<Gpu> reserved;
  for (const DispatchKey& key : candidate_jobs_for(id, *info)) {
    Job& job = jobs_.at(key.rank.job);
    const Requirements& wanted = job.requirements;
    const int spare = spare_project_gpus(job);
    const std::vector<Gpu> gpus = gpus_for(wanted, spare, *info, reserved);
    const bool has_gpus = !wanted.uses_gpus() || std::ssize(gpus) == wanted.gpus.count;
    const bool are_resources_reserved = awaited != nullptr && !awaited->requirements.resources.is_empty();
    if (has_gpus &&
        (wanted.resources.is_empty() || (free.covers(wanted.resources) && !are_resources_reserved))) {
      ++last_attempt_;
      const Lease lease{.attempt = last_attempt_, .worker = id, .machine = info->name, .gpus = gpus};
      out.emplace_back(AttemptStarted{.run = job.run,
                                      .job = job.id,
                                      .lease = lease,
                                      .project = job.project,
                                      .pool = job.pool,
                                      .waited = clock_() - job.queued_at.value_or(clock_())});
      dequeue(job);
      assign_lease(job, lease);
      --claim->second;
      return true;
    }
    // Too little is free for this job. Reserve what is free or shared, or smaller jobs would take each GPU,
    // each share of a GPU and each CPU as it became free.
    if (awaited == nullptr && spare >= wanted.gpus.count && reserve(id, job)) {
      awaited = &job;
      reserved = wanted.uses_gpus() ? registry_.gpus_to_reserve(wanted, *info) : std::vector<Gpu>();
    }
  }
  return false;
}

std::vector<Gpu> Scheduler::gpus_for(const Requirements& wanted, int spare, const WorkerInfo& info,
                                     const std::vector<Gpu>& reserved) const {
  if (!wanted.uses_gpus()) {
    return {};
  }
  if (spare >= wanted.gpus.count) {
    return registry_.available_gpus(wanted, info, reserved);
  }
  return spare >= 0 && wanted.share > 1 ? registry_.gpus_to_join(wanted, info, reserved) : std::vector<Gpu>();
}

bool Scheduler::reserve(const WorkerId& id, Job& job) {
  if (!job.reserved_by) {
    release_reservation(id);
    job.reserved_by = id;
    reservations_[id] = job.id;
  }
  return job.reserved_by == id;
}

std::vector<DispatchKey> Scheduler::candidate_jobs_for(const WorkerId& id, const WorkerInfo& info) const {
  const Worker& worker = registry_.workers().at(id);
  const auto can_offer = [&](const Requirements& requirements, const Strings& failed_machines) {
    const bool has_capacity = requirements.uses_gpus()
                                  ? !registry_.gpus_to_reserve(requirements, info).empty()
                                  : worker.used_slots < info.slots;
    return has_capacity && registry_.should_offer(worker, requirements, failed_machines);
  };
  std::vector<DispatchKey> keys;
  for (const Queue::Subqueue& subqueue : queue_.subqueues()) {
    if (can_offer(subqueue.requirements, subqueue.failed_machines)) {
      keys.push_back(queue_.first_in(subqueue));
    }
  }
  // If this worker is reserving resources for a job, let only jobs of higher priority go ahead of that job.
  // Setting `running` to -1 sorts it before all others of the same priority.
  if (const auto reservation = reservations_.find(id); reservation != reservations_.end()) {
    if (const Job& job = jobs_.at(reservation->second); can_offer(job.requirements, job.failed_machines)) {
      keys.push_back({.negated_priority = -job.priority, .running = -1, .rank = Rank::for_job(job)});
    }
  }
  std::ranges::sort(keys);
  return keys;
}

void Scheduler::release_reservation(const WorkerId& id) {
  if (const auto reservation = reservations_.extract(id)) {
    unreserved_workers_.push_back(reservation.key());
    jobs_.at(reservation.mapped()).reserved_by.reset();
  }
}

}  // namespace gpumatrix::server

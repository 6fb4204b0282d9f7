#include "server/scheduler/worker_registry.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_unmet_cache_size = 256;

bool is_untried(const Worker& worker, const Strings& failed_machines) {
  return worker.info && !contains(failed_machines, worker.info->name);
}

}  // namespace

void WorkerRegistry::register_worker(const WorkerId& id, WorkerInfo info, Time now) {
  renew(id, now);
  retire(id);
  for (const Gpu& gpu : info.gpus) {
    offered_gpus_.insert(gpu.uuid);
  }
  workers_.at(id).info = std::move(info);
  workers_.at(id).without_claim_since = now;
}

void WorkerRegistry::set_claim_open(const WorkerId& id, bool is_open, Time now) {
  const auto found = workers_.find(id);
  if (found == workers_.end()) {
    return;
  }
  std::optional<Time>& since = found->second.without_claim_since;
  if (is_open) {
    since.reset();
  } else if (!since) {
    since = now;
  }
}

void WorkerRegistry::renew(const WorkerId& id, Time now) {
  Worker& worker = workers_[id];
  by_last_seen_.erase({worker.last_seen, id});
  worker.last_seen = now;
  by_last_seen_.emplace(now, id);
}

void WorkerRegistry::retire(const WorkerId& id) {
  std::optional<WorkerInfo>& info = workers_.at(id).info;
  if (info) {
    for (const Gpu& gpu : info->gpus) {
      offered_gpus_.extract(gpu.uuid);
    }
    info.reset();
  }
  mark_changed();
}

void WorkerRegistry::erase(const WorkerId& id) {
  by_last_seen_.erase({workers_.at(id).last_seen, id});
  workers_.erase(id);
}

void WorkerRegistry::set_condition(const WorkerId& id, const WorkerCondition& condition) {
  Worker& worker = workers_.at(id);
  if (worker.info && condition != condition_of(id)) {
    worker.leaving = condition.leaving;
    worker.info->quarantined = condition.quarantined;
    worker.info->disk_full = condition.disk_full;
    mark_changed();
  }
}

WorkerCondition WorkerRegistry::condition_of(const WorkerId& id) const {
  const Worker& worker = workers_.at(id);
  if (!worker.info) {
    return {};
  }
  return {.leaving = worker.leaving,
          .quarantined = worker.info->quarantined,
          .disk_full = worker.info->disk_full};
}

void WorkerRegistry::set_drained(const std::string& machine, bool drained) {
  if (drained) {
    drained_.insert(machine);
  } else {
    drained_.erase(machine);
  }
  mark_changed();
}

void WorkerRegistry::add_lease(const Lease& lease, const OpenJob& job) {
  Worker& worker = workers_.at(lease.worker);
  worker.attempts.emplace(lease.attempt, job.id);
  worker.used_resources = worker.used_resources + job.requirements.resources;
  if (!job.requirements.uses_gpus()) {
    ++worker.used_slots;
  }
  for (const Gpu& gpu : lease.gpus) {
    busy_gpus_[gpu.uuid].add(lease.attempt, job.requirements);
    project_gpus_.add(job.project, gpu);
  }
}

void WorkerRegistry::remove_lease(const Lease& lease, const OpenJob& job) {
  Worker& worker = workers_.at(lease.worker);
  worker.attempts.erase(lease.attempt);
  worker.used_resources = worker.used_resources - job.requirements.resources;
  if (!job.requirements.uses_gpus()) {
    --worker.used_slots;
  }
  for (const Gpu& gpu : lease.gpus) {
    project_gpus_.remove(job.project, gpu);
    GpuHolders& holders = busy_gpus_.at(gpu.uuid);
    holders.remove(lease.attempt);
    if (holders.count() == 0) {
      busy_gpus_.erase(gpu.uuid);
    }
  }
}

void WorkerRegistry::adjust_lender_count(const std::vector<Gpu>& gpus, int change) {
  for (const Gpu& gpu : gpus) {
    busy_gpus_.at(gpu.uuid).adjust_lender_count(change);
  }
}

bool WorkerRegistry::is_available(const Gpu& gpu, const Requirements& requirements) const {
  const auto busy = busy_gpus_.find(gpu.uuid);
  return busy == busy_gpus_.end() ||
         (busy->second.admits(requirements) && offered_gpus_.count(gpu.uuid) == 1);
}

const Worker* WorkerRegistry::find(const WorkerId& id) const {
  const auto found = workers_.find(id);
  return found == workers_.end() ? nullptr : &found->second;
}

std::optional<WorkerId> WorkerRegistry::find_silent_worker(Time time) const {
  if (by_last_seen_.empty() || by_last_seen_.begin()->first > time) {
    return std::nullopt;
  }
  return by_last_seen_.begin()->second;
}

bool WorkerRegistry::is_draining(const Worker& worker) const {
  return worker.leaving || (worker.info && drained_.contains(worker.info->name));
}

bool WorkerRegistry::any_shared(const std::vector<Gpu>& gpus) const {
  return std::ranges::any_of(gpus, [&](const Gpu& gpu) { return offered_gpus_.count(gpu.uuid) > 1; });
}

std::vector<Gpu> WorkerRegistry::available_gpus(const Requirements& requirements, const WorkerInfo& worker,
                                                const std::vector<Gpu>& reserved) const {
  return choose_gpus(requirements, worker, [&](const Gpu& gpu) {
    return is_available(gpu, requirements) && !contains(reserved, gpu);
  });
}

std::vector<Gpu> WorkerRegistry::gpus_to_join(const Requirements& requirements, const WorkerInfo& worker,
                                              const std::vector<Gpu>& reserved) const {
  return choose_gpus(requirements, worker, [&](const Gpu& gpu) {
    return project_gpus_.holds(requirements.project, gpu) && is_available(gpu, requirements) &&
           !contains(reserved, gpu);
  });
}

std::vector<Gpu> WorkerRegistry::gpus_to_reserve(const Requirements& requirements,
                                                 const WorkerInfo& worker) const {
  return choose_gpus(requirements, worker, [&](const Gpu& gpu) {
    return is_available(gpu, requirements) || busy_gpus_.at(gpu.uuid).is_shared();
  });
}

std::vector<Gpu> WorkerRegistry::choose_gpus(const Requirements& requirements, const WorkerInfo& worker,
                                             const std::function<bool(const Gpu&)>& is_wanted) const {
  std::vector<Gpu> gpus;
  for (const Gpu& gpu : worker.gpus) {
    if (requirements.accepts(gpu) && is_wanted(gpu) && !is_quarantined(gpu, worker)) {
      gpus.push_back(gpu);
    }
  }
  std::ranges::stable_sort(gpus, {}, [&](const Gpu& gpu) {
    return std::pair(!is_available(gpu, requirements), is_busy(gpu) ? busy_gpus_.at(gpu.uuid).count() : 0);
  });
  gpus.resize(std::min(gpus.size(), static_cast<std::size_t>(requirements.gpus.count)));
  return gpus;
}

bool WorkerRegistry::should_offer(const Worker& worker, const Requirements& requirements,
                                  const Strings& failed_machines) const {
  return !unmet_requirement_of(worker, requirements) &&
         (is_untried(worker, failed_machines) || !has_untried_worker(requirements, failed_machines));
}

bool WorkerRegistry::has_untried_worker(const Requirements& requirements,
                                        const Strings& failed_machines) const {
  return std::ranges::any_of(workers_, [&](const auto& worker) {
    return is_untried(worker.second, failed_machines) && !unmet_requirement_of(worker.second, requirements);
  });
}

std::optional<UnmetRequirement> WorkerRegistry::closest_unmet_requirement(
    const Requirements& requirements) const {
  return compare_with_fleet(requirements).unmet;
}

std::string WorkerRegistry::describe_closest_unmet(const Requirements& requirements) const {
  return compare_with_fleet(requirements).description;
}

const WorkerRegistry::CachedResult& WorkerRegistry::compare_with_fleet(
    const Requirements& requirements) const {
  if (const auto known = std::ranges::find(unmet_cache_, requirements, &CachedResult::requirements);
      known != unmet_cache_.end()) {
    return *known;
  }
  // Start with the result for a worker that has no toolkit or GPU, so that an empty fleet gets a reason too.
  auto closest = unmet_requirement_of({}, requirements);
  std::vector<const WorkerInfo*> closest_workers;
  for (const auto& [id, worker] : workers_) {
    if (!closest) {
      break;
    }
    const auto unmet = unmet_requirement_of(worker, requirements);
    if (is_closer(unmet, closest)) {
      closest = unmet;
      closest_workers.clear();
    }
    if (const std::optional<WorkerInfo>& info = worker.info; info && unmet == closest) {
      closest_workers.push_back(&*info);
    }
  }
  if (unmet_cache_.size() >= max_unmet_cache_size) {
    unmet_cache_.clear();
  }
  return unmet_cache_.emplace_back(CachedResult{
      .requirements = requirements,
      .unmet = closest,
      .description = closest ? describe_unmet_requirement(requirements, *closest, closest_workers) : ""});
}

std::optional<UnmetRequirement> WorkerRegistry::unmet_requirement_of(const Worker& worker,
                                                                     const Requirements& requirements) const {
  const auto unmet = worker.info ? find_unmet_requirement(requirements, *worker.info)
                                 : find_unmet_requirement(requirements, {});
  if (!unmet && is_draining(worker)) {
    return UnmetRequirement::draining;
  }
  return unmet;
}

void WorkerRegistry::mark_changed() {
  ++version_;
  unmet_cache_.clear();
}

}  // namespace gpumatrix::server

#include "server/launch/launch_manager.hpp"

#include "core/log/log.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_pool_name_length = 24;

/// Returns the prefix of the names of a pool's launches, such as "gpumatrix-h100-1a2b3c4d-". The names must
/// be valid DNS labels. The hash distinguishes them from the names that another farm or pool uses.
std::string prefix_for(const std::string& farm_id, const std::string& pool) {
  std::string dns_name = pool.substr(0, max_pool_name_length);
  std::ranges::replace_if(dns_name, [](char c) { return c == '.' || c == '_'; }, '-');
  return formatted("gpumatrix-{}-{}-", dns_name, Digest::of(farm_id + pool).text().substr(0, 8));
}

/// Deletes the records and tokens of launches whose pool is no longer in the config. Cancelling them would
/// need the pool's Slurm or Kubernetes settings, but their workers exit once their tokens are rejected.
void forget_removed_pools(Farm& farm, Store& store, std::span<const LaunchConfig> pools) {
  for (const LaunchRecord& launch : store.launches.all()) {
    if (std::ranges::count(pools, launch.pool, &LaunchConfig::name) == 0) {
      log::warning(
          "cannot cancel the worker {}: the config no longer has 'launch' settings for its pool {}; the "
          "worker will exit by itself",
          launch.name, launch.pool);
      farm.unregister_worker(launch.worker, "the worker's pool was removed from the server's config");
      store.tokens.remove(launch.token);
      store.launches.remove(launch.name);
    }
  }
}

std::vector<std::reference_wrapper<const Queue::Subqueue>> in_dispatch_order(const Queue& queue) {
  std::vector<std::reference_wrapper<const Queue::Subqueue>> subqueues(queue.subqueues().begin(),
                                                                       queue.subqueues().end());
  std::ranges::sort(subqueues, {}, [&](const Queue::Subqueue& subqueue) { return queue.first_in(subqueue); });
  return subqueues;
}

/// Returns how many of the subqueue's jobs their project's `max_gpus` would let start. `planned` counts the
/// project's GPUs that earlier subqueues are to get, and is increased by those of this one.
int count_within_limit(const Queue::Subqueue& subqueue, const Scheduler& scheduler, int& planned) {
  const Requirements& job = subqueue.requirements;
  if (job.max_project_gpus == 0) {
    return subqueue.size;
  }
  const int spare = std::min(
      scheduler.spare_project_gpus(*scheduler.find_job(scheduler.queue().first_in(subqueue).rank.job)),
      job.max_project_gpus - scheduler.registry().project_gpus().count(job.project) - planned);
  const int count = std::clamp(spare / job.gpus.count, 0, subqueue.size);
  planned += count * job.gpus.count;
  return count;
}

}  // namespace

LaunchManager::LaunchManager(Farm& farm, Store& store, std::span<const LaunchConfig> pools, MakeLauncher make)
    : farm_(farm), configs_(pools) {
  if (!make) {
    make = [&](const LaunchConfig& pool, const std::string& prefix) {
      if (std::holds_alternative<SlurmConfig>(pool.engine)) {
        return slurm_launcher(pool, prefix, store.blobs.incoming_folder());
      }
      return kubernetes_launcher(pool, prefix);
    };
  }
  for (const LaunchConfig& pool : pools) {
    const std::string prefix = prefix_for(store.launches.farm_id(), pool.name);
    pools_.push_back(std::make_unique<LaunchPool>(pool, prefix, make(pool, prefix), farm, store));
  }
  forget_removed_pools(farm, store, pools);
  std::ranges::stable_sort(pools_, {}, [](const auto& pool) { return pool->config().gpu_count(); });
  farm_.hooks().attempt_started = [this](const WorkerId& worker) {
    std::ranges::for_each(pools_, [&](const auto& pool) { pool->on_attempt_started(worker); });
  };
  farm_.hooks().explain_launch = [this](const Requirements& requirements) { return explain(requirements); };
}

void LaunchManager::step() {
  if (pools_.empty()) {
    return;
  }
  std::vector<Supply> supplies;
  for (const auto& pool : pools_) {
    pool->observe();
    supplies.push_back(pool->supply());
  }
  // Every queued job needs a new worker. If an existing worker could run the job now, the scheduler would
  // already have removed the job from the queue.
  std::vector<Demand> demands;
  std::string explanations;
  std::map<std::string, int> planned_gpus;
  const Scheduler& scheduler = farm_.scheduler();
  for (const Queue::Subqueue& subqueue : in_dispatch_order(scheduler.queue())) {
    Demand& demand =
        demands.emplace_back(Demand{.jobs = subqueue.size, .size = subqueue.requirements.resources});
    for (std::size_t index = 0; index < pools_.size(); ++index) {
      if (may_serve(pools_[index]->config(), subqueue.requirements, configs_) &&
          pools_[index]->would_try(subqueue.requirements)) {
        demand.pools.push_back(index);
      }
    }
    if (!demand.pools.empty()) {
      demand.jobs = count_within_limit(subqueue, scheduler, planned_gpus[subqueue.requirements.project]);
    }
    explanations += explain(subqueue.requirements);
  }
  const std::vector<LaunchPlan> plans = plan_launches(std::move(demands), supplies);
  for (std::size_t index = 0; index < pools_.size(); ++index) {
    const std::string& pool_url = pools_[index]->config().server_url;
    pools_[index]->adjust(plans[index], pool_url.empty() ? server_url_ : pool_url);
  }
  if (explanations != last_explanations_) {
    last_explanations_ = std::move(explanations);
    farm_.note_launch_status_changed();
  }
}

void LaunchManager::await_rounds() const {
  std::ranges::for_each(pools_, &LaunchPool::await_round);
}

WorkerInfo LaunchManager::admit(TokenId token, const WorkerId& worker, const WorkerInfo& info) {
  const auto owner = std::ranges::find_if(pools_, [&](const auto& pool) { return pool->has_token(token); });
  if (owner == pools_.end()) {
    return info;
  }
  std::vector<Requirements> waiting;
  for (const Queue::Subqueue& subqueue : farm_.scheduler().queue().subqueues()) {
    if (may_serve((*owner)->config(), subqueue.requirements, configs_)) {
      add_unique(waiting, subqueue.requirements);
    }
  }
  return (*owner)->admit(token, worker, info, waiting);
}

std::string LaunchManager::explain(const Requirements& requirements) const {
  Strings reasons;
  for (const auto& pool : pools_) {
    if (may_serve(pool->config(), requirements, configs_)) {
      reasons.push_back(pool->explain(requirements));
    }
  }
  return join(reasons, "; ");
}

Launchable LaunchManager::launchable() const {
  Launchable all;
  for (const LaunchConfig& pool : configs_) {
    if (pool.max == 0) {
      continue;
    }
    all.builds = all.builds || pool.builds;
    for (const GpuSelector& gpus : pool.gpus) {
      std::ranges::copy(gpus.group.capabilities, std::back_inserter(all.gpus));
    }
  }
  return all;
}

std::vector<LauncherView> LaunchManager::views() const {
  std::vector<LauncherView> views;
  views.reserve(pools_.size());
  for (const auto& pool : pools_) {
    views.push_back(pool->view());
  }
  return views;
}

}  // namespace gpumatrix::server

#include "server/launch/launching.hpp"

#include "core/log/log.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_shown_name = 24;

/// Launch names must be DNS labels, and must not be taken for another farm's or pool's.
std::string prefix_for(const std::string& farm_id, const std::string& pool) {
  std::string shown = pool.substr(0, max_shown_name);
  std::ranges::replace_if(shown, [](char c) { return c == '.' || c == '_'; }, '-');
  return formatted("gpumatrix-{}-{}-", shown, Digest::of(farm_id + pool).text().substr(0, 8));
}

/// With their engine's settings gone, they cannot be cancelled. Their workers leave when their tokens are
/// refused.
void give_up_other_pools(Farm& farm, Store& store, std::span<const LaunchConfig> pools) {
  for (const LaunchRecord& launch : store.launches.all()) {
    if (std::ranges::count(pools, launch.pool, &LaunchConfig::name) == 0) {
      log::warning("{} is of the pool {}, which the config no longer launches; it will end once it runs",
                   launch.name, launch.pool);
      farm.leave(launch.worker, "its pool has left the server's config");
      store.tokens.remove(launch.token);
      store.launches.remove(launch.name);
    }
  }
}

}  // namespace

Launching::Launching(Farm& farm, Store& store, std::span<const LaunchConfig> pools, MakeLauncher make)
    : farm_(farm), configs_(pools) {
  if (!make) {
    make = [&](const LaunchConfig& pool, const std::string& prefix) {
      return std::holds_alternative<SlurmConfig>(pool.engine)
                 ? slurm_launcher(pool, prefix, store.blobs.incoming_folder())
                 : kubernetes_launcher(pool, prefix);
    };
  }
  for (const LaunchConfig& pool : pools) {
    const std::string prefix = prefix_for(store.launches.farm_id(), pool.name);
    pools_.push_back(std::make_unique<LaunchPool>(pool, prefix, make(pool, prefix), farm, store));
  }
  give_up_other_pools(farm, store, pools);
  std::ranges::stable_sort(pools_, {}, [](const auto& pool) { return pool->config().gpu_count(); });
  farm_.hooks().attempt_started = [this](const WorkerId& worker) {
    std::ranges::for_each(pools_, [&](const auto& pool) { pool->note_attempt(worker); });
  };
  farm_.hooks().explain_launch = [this](const Needs& needs) { return explain(needs); };
}

void Launching::step() {
  if (pools_.empty()) {
    return;
  }
  std::vector<Supply> supplies;
  for (const auto& pool : pools_) {
    pool->observe();
    supplies.push_back(pool->supply());
  }
  // Whatever a standing worker could take now has left the queue already.
  std::vector<Demand> demands;
  std::string explanations;
  for (const Queue::Lane& lane : farm_.scheduler().queue().lanes()) {
    Demand& demand = demands.emplace_back(Demand{.jobs = lane.size});
    for (std::size_t at = 0; at < pools_.size(); ++at) {
      if (may_serve(pools_[at]->config(), lane.needs, configs_) && pools_[at]->would_try(lane.needs)) {
        demand.pools.push_back(at);
      }
    }
    explanations += explain(lane.needs);
  }
  const std::vector<int> changes = plan_launches(std::move(demands), std::move(supplies));
  for (std::size_t at = 0; at < pools_.size(); ++at) {
    const std::string& own_url = pools_[at]->config().server_url;
    pools_[at]->adjust(changes[at], own_url.empty() ? server_url_ : own_url);
  }
  if (std::exchange(last_explanations_, explanations) != explanations) {
    farm_.note_new_reasons();
  }
}

void Launching::await_rounds() const {
  std::ranges::for_each(pools_, &LaunchPool::await_round);
}

WorkerInfo Launching::admit(TokenId token, const WorkerId& worker, const WorkerInfo& info) {
  const auto owner = std::ranges::find_if(pools_, [&](const auto& pool) { return pool->has_token(token); });
  if (owner == pools_.end()) {
    return info;
  }
  std::vector<Needs> waiting;
  for (const Queue::Lane& lane : farm_.scheduler().queue().lanes()) {
    if (may_serve((*owner)->config(), lane.needs, configs_)) {
      add_unique(waiting, lane.needs);
    }
  }
  return (*owner)->admit(token, worker, info, waiting);
}

std::string Launching::explain(const Needs& needs) const {
  Strings reasons;
  for (const auto& pool : pools_) {
    if (may_serve(pool->config(), needs, configs_)) {
      reasons.push_back(pool->explain(needs));
    }
  }
  return join(reasons, "; ");
}

Launchable Launching::launchable() const {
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

std::vector<LauncherView> Launching::views() const {
  std::vector<LauncherView> views;
  views.reserve(pools_.size());
  for (const auto& pool : pools_) {
    views.push_back(pool->view());
  }
  return views;
}

}  // namespace gpumatrix::server

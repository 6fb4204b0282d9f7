#include "server/farm/fleet.hpp"

#include "core/cuda/gpu_facts.hpp"

namespace gpumatrix::server {
namespace {

void add_lane(PoolView& view, const Queue::Lane& lane, const Scheduler& scheduler) {
  view.queued += lane.size;
  for (const auto& [share, jobs] : lane.jobs) {
    for (const Rank& rank : jobs) {
      const std::optional<Time>& since = scheduler.find_job(rank.job)->queued_at;
      view.waiting_since = view.waiting_since && view.waiting_since < since ? view.waiting_since : since;
    }
  }
}

PoolView view_pool(const Scheduler& scheduler, const Pool& pool, const Launchable& launchable) {
  const auto& own = pool.gpus.group.capabilities;
  PoolView view{.name = pool.name,
                .on_demand = std::ranges::find_first_of(own, launchable.gpus) != own.end()};
  for (const auto& [id, worker] : scheduler.roster().workers()) {
    if (!worker.info || pool.platform.value_or(worker.info->platform) != worker.info->platform) {
      continue;
    }
    for (const Gpu& gpu : worker.info->gpus) {
      if (pool.gpus.matches(gpu)) {
        ++view.gpus;
        view.busy_gpus += static_cast<int>(scheduler.roster().is_busy(gpu));
        view.quarantined_gpus += static_cast<int>(is_quarantined(gpu, *worker.info));
      }
    }
  }
  for (const Queue::Lane& lane : scheduler.queue().lanes()) {
    const auto& wanted = lane.needs.gpus.group.capabilities;
    if (std::ranges::find_first_of(wanted, own) != wanted.end()) {
      add_lane(view, lane, scheduler);
    }
  }
  return view;
}

PoolView view_builds(const Scheduler& scheduler, const Launchable& launchable) {
  PoolView view{.name = "builds", .on_demand = launchable.builds};
  for (const auto& [id, worker] : scheduler.roster().workers()) {
    view.gpus += worker.info ? worker.info->slots : 0;
    view.busy_gpus += worker.builds;
  }
  for (const Queue::Lane& lane : scheduler.queue().lanes()) {
    if (lane.needs.kind == JobKind::build) {
      add_lane(view, lane, scheduler);
    }
  }
  return view;
}

}  // namespace

std::vector<WorkerView> view_workers(const Scheduler& scheduler) {
  std::vector<WorkerView> views;
  for (const auto& [id, worker] : scheduler.roster().workers()) {
    if (worker.info) {
      WorkerView& view = views.emplace_back(WorkerView{*worker.info, id, worker.last_seen});
      view.draining = scheduler.roster().is_draining(worker);
      for (const auto& [attempt, job] : worker.attempts) {
        view.jobs.push_back(job);
      }
    }
  }
  return views;
}

PoolsView view_pools(const Scheduler& scheduler, std::span<const Pool> named_pools,
                     const Launchable& launchable) {
  std::vector<PoolView> views;
  views.reserve(named_pools.size());
  for (const Pool& pool : named_pools) {
    views.push_back(view_pool(scheduler, pool, launchable));
  }
  std::vector<GpuGroup> groups = parse_gpu_name(generations().front() + "+");
  std::set<Capability> capabilities;
  for (const auto& [id, worker] : scheduler.roster().workers()) {
    for (const Gpu& gpu : worker.info ? worker.info->gpus : std::vector<Gpu>()) {
      capabilities.insert(gpu.capability);
    }
  }
  for (const Capability capability : capabilities) {
    add_unique(groups, {.name = capability.sm_name(), .capabilities = {capability}});
  }
  for (const GpuGroup& group : groups) {
    const PoolView view = view_pool(scheduler, {.name = group.name, .gpus = {.group = group}}, launchable);
    if ((view.gpus > 0 || view.queued > 0) &&
        std::ranges::find(views, view.name, &PoolView::name) == views.end()) {
      views.push_back(view);
    }
  }
  return {{.items = views}, view_builds(scheduler, launchable)};
}

}  // namespace gpumatrix::server

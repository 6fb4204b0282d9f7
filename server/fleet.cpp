#include "server/fleet.hpp"

#include "core/cuda/gpu_facts.hpp"

namespace gpumatrix::server {
namespace {

PoolView view_pool(const Scheduler& scheduler, const Pool& pool) {
  PoolView view{.name = pool.name};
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
    if (std::ranges::find_first_of(wanted, pool.gpus.group.capabilities) != wanted.end()) {
      view.queued += lane.size;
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

std::vector<PoolView> view_pools(const Scheduler& scheduler, const Config& config) {
  std::vector<PoolView> views;
  views.reserve(config.pools.size());
  for (const Pool& pool : config.pools) {
    views.push_back(view_pool(scheduler, pool));
  }
  std::vector<GpuGroup> groups = parse_gpu_name(generations().front() + "+");
  for (const auto& [id, worker] : scheduler.roster().workers()) {
    for (const Gpu& gpu : worker.info ? worker.info->gpus : std::vector<Gpu>()) {
      add_unique(groups, {.name = gpu.capability.sm_name(), .capabilities = {gpu.capability}});
    }
  }
  for (const GpuGroup& group : groups) {
    const PoolView view = view_pool(scheduler, {.name = group.name, .gpus = {.group = group}});
    if ((view.gpus > 0 || view.queued > 0) &&
        std::ranges::find(views, view.name, &PoolView::name) == views.end()) {
      views.push_back(view);
    }
  }
  return views;
}

}  // namespace gpumatrix::server

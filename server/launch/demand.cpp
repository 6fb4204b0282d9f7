#include "server/launch/demand.hpp"

namespace gpumatrix::server {
namespace {

/// True if a worker with the `offered` GPUs might have those that a job needs, and that its project may use.
bool may_match(const GpuSelector& offered, const Requirements& job) {
  const auto overlaps = [&](const GpuSelector& gpus) { return offered.may_overlap(gpus); };
  return offered.count >= job.gpus.count &&
         (job.max_project_gpus == 0 || job.gpus.count <= job.max_project_gpus) && overlaps(job.gpus) &&
         (!job.allowed_gpus || std::ranges::any_of(*job.allowed_gpus, overlaps));
}

}  // namespace

bool may_serve(const LaunchConfig& pool, const Requirements& requirements,
               std::span<const LaunchConfig> all) {
  if (requirements.cuda && !requirements.container && !pool.toolkits.empty() &&
      !contains(pool.toolkits, *requirements.cuda)) {
    return false;
  }
  if (!std::ranges::all_of(requirements.labels,
                           [&](const std::string& label) { return contains(pool.labels, label); })) {
    return false;
  }
  if (requirements.uses_gpus()) {
    return pool.platform == requirements.platform &&
           std::ranges::any_of(pool.gpus,
                               [&](const GpuSelector& gpus) { return may_match(gpus, requirements); });
  }
  const auto builds_natively = [&](const LaunchConfig& candidate) {
    return candidate.builds && candidate.platform == requirements.platform;
  };
  const bool can_cross_compile =
      requirements.kind == JobKind::build && requirements.cuda && !requirements.container;
  return pool.builds && (!requirements.builder_gpu || !pool.gpus.empty()) &&
         (builds_natively(pool) || (can_cross_compile && std::ranges::none_of(all, builds_natively)));
}

WorkerInfo restrict_to_pool(const LaunchConfig& pool, const Resources& size, WorkerInfo info) {
  // The worker sees the whole node, of which only its allocation is its own.
  info.resources = size;
  for (const std::string& label : pool.labels) {
    add_unique(info.labels, label);
  }
  const bool is_pool_platform = info.platform == pool.platform;
  info.slots = pool.builds && is_pool_platform ? std::min(info.slots, 1) : 0;
  std::erase_if(info.gpus, [&](const Gpu& gpu) {
    return !is_pool_platform || std::ranges::none_of(pool.gpus, [&](const GpuSelector& selector) {
      return selector.matches(gpu);
    });
  });
  return info;
}

std::vector<LaunchPlan> plan_launches(std::vector<Demand> demands, const std::vector<Supply>& supplies) {
  // Assign the jobs with the fewest eligible pools first.
  std::ranges::stable_sort(demands, {}, [](const Demand& demand) { return demand.pools.size(); });
  // Give jobs to the workers that have been launched but have no job yet, before launching more. Every spare
  // launch starts out in `withdraw`, and is taken out when a job needs it.
  std::vector<LaunchPlan> plans;
  plans.reserve(supplies.size());
  for (const Supply& supply : supplies) {
    plans.push_back({.withdraw = supply.spare});
  }
  for (Demand& demand : demands) {
    for (const std::size_t pool : demand.pools) {
      std::erase_if(plans.at(pool).withdraw, [&](const Resources& size) {
        const bool is_needed = demand.jobs > 0 && size == demand.size;
        demand.jobs -= static_cast<int>(is_needed);
        return is_needed;
      });
    }
  }
  for (Demand& demand : demands) {
    for (const std::size_t pool : demand.pools) {
      std::vector<Resources>& start = plans.at(pool).start;
      const int count = std::min(demand.jobs, supplies.at(pool).headroom - static_cast<int>(start.size()));
      start.insert(start.end(), static_cast<std::size_t>(count), demand.size);
      demand.jobs -= count;
    }
  }
  return plans;
}

}  // namespace gpumatrix::server

#include "server/scheduler/queue.hpp"

namespace gpumatrix::server {

Queue::SubqueueIterator Queue::add(const OpenJob& job) {
  auto subqueue_position = std::ranges::find_if(subqueues_, [&](const Subqueue& subqueue) {
    return subqueue.requirements == job.requirements && subqueue.failed_machines == job.failed_machines;
  });
  if (subqueue_position == subqueues_.end()) {
    subqueue_position = subqueues_.insert(
        subqueue_position, {.requirements = job.requirements, .failed_machines = job.failed_machines});
  }
  subqueue_position->jobs[{job.priority, job.project}].insert(Rank::for_job(job));
  ++subqueue_position->size;
  return subqueue_position;
}

void Queue::remove(const OpenJob& job, SubqueueIterator subqueue_position) {
  const auto group = subqueue_position->jobs.find({job.priority, job.project});
  group->second.erase(Rank::for_job(job));
  if (group->second.empty()) {
    subqueue_position->jobs.erase(group);
  }
  --subqueue_position->size;
  if (subqueue_position->size == 0) {
    subqueues_.erase(subqueue_position);
  }
}

void Queue::adjust_running_count(const std::string& project, int change) {
  int& count = running_[project];
  count += change;
  if (count == 0) {
    running_.erase(project);
  }
}

void Queue::mark_subqueues_old() {
  for (Subqueue& subqueue : subqueues_) {
    subqueue.is_new = false;
  }
}

void Queue::update_servable_subqueues(const WorkerRegistry& registry, Time now,
                                      const std::function<bool(const Subqueue&)>& is_held_back) {
  for (Subqueue& subqueue : subqueues_) {
    if (subqueue.checked_version != registry.version()) {
      subqueue.checked_version = registry.version();
      subqueue.is_servable = !registry.closest_unmet_requirement(subqueue.requirements);
    }
    if (subqueue.is_servable || is_held_back(subqueue)) {
      subqueue.last_servable = now;
    }
  }
}

DispatchKey Queue::first_in(const Subqueue& subqueue) const {
  std::optional<DispatchKey> first;
  for (const auto& [priority_and_project, jobs] : subqueue.jobs) {
    const auto& [priority, project] = priority_and_project;
    const auto running = running_.find(project);
    const DispatchKey key{.negated_priority = -priority,
                          .running = running == running_.end() ? 0 : running->second,
                          .rank = *jobs.begin()};
    first = std::min(first.value_or(key), key);
  }
  return first.value_or(DispatchKey());
}

}  // namespace gpumatrix::server

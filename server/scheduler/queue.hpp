#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "server/scheduler/worker_registry.hpp"

namespace gpumatrix::server {

/// Orders the jobs within one project. The lowest rank goes first: the older run, then the longer build.
struct Rank {
  RunId run = 0;
  Duration negated_time{0};
  JobId job = 0;

  static Rank for_job(const OpenJob& job) {
    return {.run = job.run, .negated_time = -job.expected_time, .job = job.id};
  }
  auto operator<=>(const Rank&) const = default;
};

/// Orders jobs across projects. The lowest key goes first.
struct DispatchKey {
  int negated_priority = 0;
  /// The number of running jobs in the job's project.
  int running = 0;
  Rank rank;

  auto operator<=>(const DispatchKey&) const = default;
};

/// Holds the jobs that are ready to run. Jobs are ordered by priority, then by which project has the fewest
/// running jobs, then by rank.
class Queue {
public:
  /// A group of queued jobs that have the same requirements, so the same workers can run them. The scheduler
  /// looks only at the first job of each subqueue, so its cost does not grow with the number of jobs.
  struct Subqueue {
    Requirements requirements;
    /// The workers on which these jobs have had infrastructure failures.
    Strings failed_machines;
    /// The subqueue's jobs, grouped by priority and project.
    std::map<std::pair<int, std::string>, std::set<Rank>> jobs;
    int size = 0;
    /// True if the subqueue was created after the idle workers were last offered jobs. Only new subqueues
    /// need to be offered to idle workers, because those workers have already been unable to take from the
    /// older subqueues.
    bool is_new = true;
    /// The last time that the fleet was seen to have a worker, idle or busy, that could run these jobs.
    Time last_servable;
    /// True if some worker could run these jobs. This is a cached answer, which is valid while
    /// WorkerRegistry::version() equals `checked_version`.
    bool is_servable = false;
    std::optional<std::uint64_t> checked_version;
  };
  using SubqueueIterator = std::list<Subqueue>::iterator;

  /// Adds the job to its subqueue, which is created if necessary. Pass the result to remove().
  SubqueueIterator add(const OpenJob& job);
  void remove(const OpenJob& job, SubqueueIterator subqueue_position);
  /// Adds `change` to the project's count of running jobs.
  void adjust_running_count(const std::string& project, int change);
  /// Records that the idle workers have been offered the jobs of every current subqueue, by clearing each
  /// `is_new`. They are not offered those jobs again.
  void mark_subqueues_old();
  /// Sets `last_servable` to `now` in each subqueue whose jobs some worker could run, and in each for which
  /// `is_held_back` is true.
  void update_servable_subqueues(const WorkerRegistry& registry, Time now,
                                 const std::function<bool(const Subqueue&)>& is_held_back);

  /// Returns the key of the job that should run next in this subqueue.
  [[nodiscard]] DispatchKey first_in(const Subqueue& subqueue) const;
  [[nodiscard]] const std::list<Subqueue>& subqueues() const { return subqueues_; }

private:
  std::list<Subqueue> subqueues_;
  /// The number of running jobs in each project.
  std::map<std::string, int> running_;
};

}  // namespace gpumatrix::server

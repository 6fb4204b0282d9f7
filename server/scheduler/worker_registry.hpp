#pragma once

#include <map>
#include <set>

#include "server/scheduler/decisions.hpp"
#include "server/scheduler/gpu_holders.hpp"
#include "server/scheduler/project_gpus.hpp"

namespace gpumatrix::server {

/// The scheduler's state for one worker process.
struct Worker {
  /// What the worker registered with. Empty after a server restart, until the worker registers again.
  std::optional<WorkerInfo> info;
  Time last_seen;
  /// The worker's running attempts, and the job of each.
  std::map<AttemptId, JobId> attempts;
  /// How many of the running attempts take a slot instead of GPUs.
  int used_slots = 0;
  /// The CPUs and the memory that the running attempts have asked for.
  Resources used_resources;
  /// True if the worker has announced that it is shutting down.
  bool leaving = false;
  /// The time since which the worker has had no open claim (a request for jobs), or empty while it has one. A
  /// healthy worker sends its next claim at once, so a long gap means that the worker is down.
  std::optional<Time> without_claim_since;
};

/// The state that a worker reports about itself, which may change at any time.
struct WorkerCondition {
  bool leaving = false;
  std::vector<Quarantine> quarantined;
  bool disk_full = false;

  bool operator==(const WorkerCondition&) const = default;
};

/// Tracks the workers, the attempts and GPUs that they hold, and which jobs they could run.
class WorkerRegistry {
public:
  /// Adds a worker, or replaces the info of a known one.
  void register_worker(const WorkerId& id, WorkerInfo info, Time now);
  /// Records that the worker was heard from at `now`. An unknown worker is added, with no info.
  void renew(const WorkerId& id, Time now);
  void set_claim_open(const WorkerId& id, bool is_open, Time now);
  /// Clears the worker's info, so that it is no longer a candidate for any job.
  void retire(const WorkerId& id);
  /// Removes a retired worker. Its leases must have been removed first.
  void erase(const WorkerId& id);
  void set_condition(const WorkerId& id, const WorkerCondition& condition);
  void set_drained(const std::string& machine, bool drained);

  /// Marks the lease's build slot or GPUs as in use, until remove_lease().
  void add_lease(const Lease& lease, const OpenJob& job);
  void remove_lease(const Lease& lease, const OpenJob& job);
  /// Records that a job has started (+1) or stopped (-1) lending these GPUs. A job lends its GPUs while it
  /// downloads its inputs; see Scheduler::set_fetching().
  void adjust_lender_count(const std::vector<Gpu>& gpus, int change);

  [[nodiscard]] const std::map<WorkerId, Worker>& workers() const { return workers_; }
  [[nodiscard]] const Worker* find(const WorkerId& id) const;
  /// Returns a worker that has not been heard from after `time`, if there is one.
  [[nodiscard]] std::optional<WorkerId> find_silent_worker(Time time) const;
  /// Returns a number that changes whenever the set of jobs that the workers can run may have changed.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  [[nodiscard]] WorkerCondition condition_of(const WorkerId& id) const;
  /// Returns the worker names that an admin has drained, whether or not such a worker is registered.
  [[nodiscard]] const std::set<std::string>& drained() const { return drained_; }
  /// True if the worker gets no new jobs, because it is shutting down or an admin has drained it.
  [[nodiscard]] bool is_draining(const Worker& worker) const;
  [[nodiscard]] bool is_busy(const Gpu& gpu) const { return busy_gpus_.contains(gpu.uuid); }
  [[nodiscard]] const ProjectGpus& project_gpus() const { return project_gpus_; }
  /// True if any of these GPUs is offered by more than one worker.
  [[nodiscard]] bool any_shared(const std::vector<Gpu>& gpus) const;
  /// Returns the worker's GPUs that the job may be assigned to now, up to the number required, and with the
  /// fewest jobs first. GPUs in `reserved` are skipped.
  [[nodiscard]] std::vector<Gpu> available_gpus(const Requirements& requirements, const WorkerInfo& worker,
                                                const std::vector<Gpu>& reserved = {}) const;
  /// Like available_gpus(), but returns only GPUs that the job's project already holds.
  [[nodiscard]] std::vector<Gpu> gpus_to_join(const Requirements& requirements, const WorkerInfo& worker,
                                              const std::vector<Gpu>& reserved) const;
  /// Like available_gpus(), but adds the shared GPUs that the job cannot join. Their jobs could otherwise
  /// keep replacing each other for ever.
  [[nodiscard]] std::vector<Gpu> gpus_to_reserve(const Requirements& requirements,
                                                 const WorkerInfo& worker) const;
  /// True if the worker should be offered a job with these requirements. A worker in `failed_machines` is
  /// offered the job only if no other worker can run it.
  [[nodiscard]] bool should_offer(const Worker& worker, const Requirements& requirements,
                                  const Strings& failed_machines) const;
  /// True if a worker that is not in `failed_machines` meets the requirements.
  [[nodiscard]] bool has_untried_worker(const Requirements& requirements,
                                        const Strings& failed_machines) const;
  /// Returns why no worker can run a job, or nothing if some worker can. The reason is the first requirement
  /// that the best-matching worker does not meet.
  [[nodiscard]] std::optional<UnmetRequirement> closest_unmet_requirement(
      const Requirements& requirements) const;
  /// Returns the result of closest_unmet_requirement() in words, or an empty string if some worker can run
  /// the job.
  [[nodiscard]] std::string describe_closest_unmet(const Requirements& requirements) const;

private:
  /// Whether the current workers can run a job with these requirements, and why not.
  struct CachedResult {
    Requirements requirements;
    std::optional<UnmetRequirement> unmet;
    std::string description;
  };

  /// True if the GPU is idle, or its holders admit the job. In the second case only one worker may offer the
  /// GPU, because two workers could not keep their jobs apart.
  [[nodiscard]] bool is_available(const Gpu& gpu, const Requirements& requirements) const;
  /// Returns the worker's healthy GPUs that meet the requirements and `is_wanted`, up to the number required.
  /// Available GPUs come first, and among them those with the fewest jobs.
  [[nodiscard]] std::vector<Gpu> choose_gpus(const Requirements& requirements, const WorkerInfo& worker,
                                             const std::function<bool(const Gpu&)>& is_wanted) const;
  /// Returns the first requirement that the worker does not meet, if any. A draining worker that meets them
  /// all gives UnmetRequirement::draining.
  [[nodiscard]] std::optional<UnmetRequirement> unmet_requirement_of(const Worker& worker,
                                                                     const Requirements& requirements) const;
  /// Compares the requirements with every worker. The result is valid until the next call or change.
  [[nodiscard]] const CachedResult& compare_with_fleet(const Requirements& requirements) const;
  void mark_changed();

  std::map<WorkerId, Worker> workers_;
  std::set<std::pair<Time, WorkerId>> by_last_seen_;
  std::set<std::string> drained_;
  /// The GPUs in use, by UUID. This spans all workers, because a restarted worker or a second worker may
  /// offer the same GPU.
  std::map<std::string, GpuHolders> busy_gpus_;
  ProjectGpus project_gpus_;
  /// The UUIDs of all workers' GPUs. A GPU that several workers offer appears once for each of them.
  std::multiset<std::string> offered_gpus_;
  std::uint64_t version_ = 0;
  /// Caches the results of compare_with_fleet() until the fleet changes.
  mutable std::vector<CachedResult> unmet_cache_;
};

}  // namespace gpumatrix::server

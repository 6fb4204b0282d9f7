#pragma once

#include "worker/limits/cgroup.hpp"

// Creates a cgroup for each job, below the worker's own. Whatever limits the worker still limits its jobs.

namespace gpumatrix::worker {

/// A job with N CPUs may run for N times this long in each period of this length.
inline constexpr std::int64_t cpu_period_microseconds = 100'000;

/// The limits that a worker's cgroups or its container engine can enforce.
struct LimitSupport {
  bool memory = false;
  bool cpus = false;
  bool processes = false;

  [[nodiscard]] bool is_complete() const { return memory && cpus && processes; }
  /// Returns the names of the limits that are enforced, or of those that are not if `enforced` is false.
  [[nodiscard]] Strings names(bool enforced = true) const;
  /// Returns `limits` without those that cannot be enforced.
  [[nodiscard]] JobLimits enforceable(const JobLimits& limits) const;
};

/// The cgroup below which a worker creates the cgroups of its jobs.
struct ParentCgroup {
  /// Only the controllers that the worker can use.
  Cgroup cgroup;
  /// Why some controller cannot be used, or an empty string if all can.
  std::string problem;

  /// Prepares this process's cgroup, and removes the job cgroups that dead workers have left in it. In
  /// version 2, this moves the process into a child cgroup, and so must be called before it starts other
  /// processes.
  static ParentCgroup set_up();

  [[nodiscard]] LimitSupport support() const;
};

/// The cgroup of one job. The destructor removes it.
class JobCgroup {
public:
  /// Throws std::system_error if the cgroup cannot be created, or if a limit cannot be set.
  JobCgroup(Cgroup parent, const JobLimits& limits);
  JobCgroup(const JobCgroup&) = delete;
  JobCgroup& operator=(const JobCgroup&) = delete;
  ~JobCgroup() { remove(); }

  [[nodiscard]] const Cgroup& cgroup() const { return cgroup_; }
  /// Returns the value for Command::cgroup_files.
  [[nodiscard]] std::vector<fs::path> member_files() const;

private:
  void remove() const;

  Cgroup cgroup_;
};

}  // namespace gpumatrix::worker

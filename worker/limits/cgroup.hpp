#pragma once

#include <map>

#include "core/protocol/execution_messages.hpp"

// Finds cgroups, and reads their counters. Both versions of the kernel's interface are supported. Version 1
// has a separate hierarchy for each controller, and version 2 has one hierarchy for all of them.

namespace gpumatrix::worker {

/// The controllers that jobs use. In version 2, every cgroup does the work of `cpuacct`.
enum class Controller : std::uint8_t { memory, cpu, cpuacct, pids };
BOOST_DESCRIBE_ENUM(Controller, memory, cpu, cpuacct, pids)

/// A cgroup's folder in one hierarchy.
struct CgroupFolder {
  fs::path path;
  bool is_v2 = false;

  /// Returns the content of a control file, or an empty string if the kernel does not have that file.
  [[nodiscard]] std::string read(const std::string& file) const;

  bool operator==(const CgroupFolder&) const = default;
};

/// The folder of one cgroup for each of its controllers.
using Cgroup = std::map<Controller, CgroupFolder>;

/// Finds a process's cgroup from the contents of its files `cgroup` and `mountinfo` in /proc. A controller
/// that has no version 1 hierarchy is assumed to be in version 2, if that is mounted.
Cgroup locate_cgroup(std::string_view memberships, std::string_view mounts);
Cgroup own_cgroup();

/// Returns `measured`, with each figure replaced by the cgroup's own if the cgroup has that figure.
ResourceUse read_resource_use(const Cgroup& cgroup, ResourceUse measured);

}  // namespace gpumatrix::worker

#include "worker/limits/cgroup.hpp"

#include "core/files/paths.hpp"

namespace gpumatrix::worker {
namespace {

constexpr std::size_t max_file_bytes = 16'000'000;

/// Returns the folder of the cgroup `path` in the version 1 hierarchy of `controller`, or in the version 2
/// hierarchy if `controller` is empty.
std::optional<fs::path> find_mounted_folder(const fs::path& path, const std::string& controller,
                                            std::string_view mounts) {
  std::optional<fs::path> folder;
  // A line is "ID PARENT DEVICE ROOT MOUNT_POINT … - TYPE SOURCE OPTIONS". A later mount hides an earlier
  // one.
  for (const std::string& line : split(mounts, "\n")) {
    const Strings fields = split(line, " ");
    const auto separator = std::ranges::find(fields, "-");
    if (separator - fields.begin() < 5 || fields.end() - separator < 3) {
      continue;
    }
    const std::string& type = *std::next(separator);
    const bool is_hierarchy = controller.empty()
                                  ? type == "cgroup2"
                                  : type == "cgroup" && contains(split(fields.back(), ","), controller);
    // A container often mounts only its own part of the hierarchy.
    if (const fs::path root = fields[3]; is_hierarchy && is_within(path, root)) {
      folder = path == root ? fs::path(fields[4]) : fields[4] / path.lexically_relative(root);
    }
  }
  return folder;
}

/// Returns the path of the process's cgroup in a hierarchy, which is selected as for find_mounted_folder().
std::optional<fs::path> find_membership(const std::string& controller, std::string_view memberships) {
  // A line is "ID:CONTROLLERS:PATH".
  for (const std::string& line : split(memberships, "\n")) {
    const std::size_t start = line.find(':') + 1;
    const std::size_t end = line.find(':', start);
    const Strings controllers = split(line.substr(start, end - start), ",");
    if (controller.empty() ? controllers.empty() : contains(controllers, controller)) {
      return line.substr(end + 1);
    }
  }
  return std::nullopt;
}

/// Reads a file that holds one number, or the number after `key` in a file of "KEY NUMBER" lines.
std::optional<std::int64_t> read_number(const CgroupFolder& folder, const std::string& file,
                                        const std::string& key = {}) {
  const Strings words = split(folder.read(file), " \n");
  auto number = words.begin();
  if (!key.empty()) {
    number = std::ranges::next(std::ranges::find(words, key), 1, words.end());
  }
  return number == words.end() ? std::nullopt : parse_natural(*number);
}

void read_memory(const CgroupFolder& folder, ResourceUse& use) {
  // memory.peak exists from Linux 5.19 on.
  use.peak_memory_bytes = read_number(folder, folder.is_v2 ? "memory.peak" : "memory.max_usage_in_bytes")
                              .value_or(use.peak_memory_bytes);
  use.oom_killed = read_number(folder, folder.is_v2 ? "memory.events" : "memory.oom_control", "oom_kill") > 0;
  if (folder.is_v2) {
    use.reached_memory_limit = read_number(folder, "memory.events", "oom") > 0;
    return;
  }
  // Version 1 does not count these events reliably, but the peak stops within a huge page of the limit.
  constexpr std::int64_t margin_bytes = std::int64_t{2} * 1024 * 1024;
  const auto limit = read_number(folder, "memory.limit_in_bytes");
  use.reached_memory_limit = limit && use.peak_memory_bytes >= *limit - margin_bytes;
}

std::optional<Duration> read_cpu_time(const CgroupFolder& folder) {
  const auto count =
      folder.is_v2 ? read_number(folder, "cpu.stat", "usage_usec") : read_number(folder, "cpuacct.usage");
  if (!count) {
    return std::nullopt;
  }
  return std::chrono::ceil<Duration>(folder.is_v2 ? std::chrono::microseconds(*count)
                                                  : std::chrono::nanoseconds(*count));
}

}  // namespace

std::string CgroupFolder::read(const std::string& file) const {
  std::error_code error;
  return fs::exists(path / file, error) ? read_file(path / file, max_file_bytes) : "";
}

Cgroup locate_cgroup(std::string_view memberships, std::string_view mounts) {
  Cgroup cgroup;
  for (const Controller controller :
       {Controller::memory, Controller::cpu, Controller::cpuacct, Controller::pids}) {
    const bool is_v2 = !find_membership(name_of(controller), memberships);
    const std::string hierarchy = is_v2 ? "" : name_of(controller);
    const auto path = find_membership(hierarchy, memberships);
    if (const auto folder = path ? find_mounted_folder(*path, hierarchy, mounts) : std::nullopt) {
      cgroup[controller] = {.path = *folder, .is_v2 = is_v2};
    }
  }
  return cgroup;
}

Cgroup own_cgroup() {
  const CgroupFolder process{.path = "/proc/self"};
  return locate_cgroup(process.read("cgroup"), process.read("mountinfo"));
}

ResourceUse read_resource_use(const Cgroup& cgroup, ResourceUse measured) {
  for (const auto& [controller, folder] : cgroup) {
    if (controller == Controller::memory) {
      read_memory(folder, measured);
    } else if (controller == Controller::cpuacct) {
      measured.cpu_time = read_cpu_time(folder).value_or(measured.cpu_time);
    } else if (controller == Controller::pids) {
      measured.reached_process_limit = read_number(folder, "pids.events", "max") > 0;
    }
  }
  return measured;
}

}  // namespace gpumatrix::worker

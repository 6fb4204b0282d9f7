#include "worker/limits/job_cgroup.hpp"

#include <unistd.h>

#include <system_error>

#include "core/files/digest.hpp"
#include "core/files/paths.hpp"
#include "core/process/process.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::worker {
namespace {

/// The name of a job's cgroup continues with the worker's process id, a dash and a random part.
constexpr std::string_view job_prefix = "gpumatrix-job-";
constexpr const char* worker_cgroup_name = "gpumatrix-worker";
constexpr std::size_t name_suffix_bytes = 6;

/// Lets the children of a version 2 cgroup use a controller.
void enable_for_children(const CgroupFolder& parent, Controller controller) {
  if (controller == Controller::cpuacct) {
    return;
  }
  if (!contains(split(parent.read("cgroup.controllers"), " \n"), name_of(controller))) {
    throw std::runtime_error(formatted("the cgroup {} does not have the {} controller", parent.path.string(),
                                       name_of(controller)));
  }
  // Only the root, which has no type, may have both processes and children that use controllers.
  const Strings members = split(parent.read("cgroup.procs"), "\n");
  if (!members.empty() && fs::exists(parent.path / "cgroup.type")) {
    if (members != Strings{std::to_string(::getpid())}) {
      throw std::runtime_error(formatted("other processes are in the cgroup {} too", parent.path.string()));
    }
    fs::create_directory(parent.path / worker_cgroup_name);
    write_file(parent.path / worker_cgroup_name / "cgroup.procs", "0");
  }
  write_file(parent.path / "cgroup.subtree_control", "+" + name_of(controller));
}

void remove_leftovers(const fs::path& parent) {
  for (const fs::path& folder : entries_matching(parent, formatted("{}*", job_prefix))) {
    const std::string name = folder.filename().string().substr(job_prefix.size());
    if (std::error_code ignored; !fs::exists("/proc/" + name.substr(0, name.find('-')), ignored)) {
      fs::remove(folder, ignored);
    }
  }
}

/// Runs a trivial command in a new cgroup. Returns the error, or an empty string if that works.
std::string try_to_join(const Cgroup& parent) {
  try {
    const JobCgroup trial(parent, {});
    const Captured run = capture({.arguments = {"sh", "-c", ":"}, .cgroup_files = trial.member_files()});
    return run.exit.succeeded() ? "" : run.failure_message();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

void limit_memory(const CgroupFolder& folder, std::int64_t bytes) {
  write_file(folder.path / (folder.is_v2 ? "memory.max" : "memory.limit_in_bytes"), std::to_string(bytes));
  // Without a limit on swap, the job would slow the machine down instead of failing. These files are missing
  // if the kernel does not account for swap.
  if (const fs::path swap = folder.path / (folder.is_v2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes");
      fs::exists(swap)) {
    write_file(swap, std::to_string(folder.is_v2 ? 0 : bytes));
  } else if (!folder.is_v2) {
    write_file(folder.path / "memory.swappiness", "0");
  }
}

void limit_cpus(const CgroupFolder& folder, int cpus) {
  const std::int64_t quota = cpus * cpu_period_microseconds;
  if (folder.is_v2) {
    write_file(folder.path / "cpu.max", formatted("{} {}", quota, cpu_period_microseconds));
    return;
  }
  try {
    write_file(folder.path / "cpu.cfs_period_us", std::to_string(cpu_period_microseconds));
    write_file(folder.path / "cpu.cfs_quota_us", std::to_string(quota));
  } catch (const std::system_error& error) {
    // Version 1 rejects a quota above that of a parent cgroup. The parent's quota then limits the job.
    if (error.code() != std::errc::invalid_argument) {
      throw;
    }
  }
}

}  // namespace

Strings LimitSupport::names(bool enforced) const {
  Strings names;
  for (const auto& [is_supported, name] :
       {std::pair(memory, "memory"), std::pair(cpus, "cpus"), std::pair(processes, "processes")}) {
    if (is_supported == enforced) {
      names.emplace_back(name);
    }
  }
  return names;
}

JobLimits LimitSupport::enforceable(const JobLimits& limits) const {
  return {.memory_bytes = memory ? limits.memory_bytes : 0,
          .cpus = cpus ? limits.cpus : 0,
          .processes = processes ? limits.processes : 0};
}

ParentCgroup ParentCgroup::set_up() {
  constexpr JobLimits trial_limits{.memory_bytes = 1'000'000'000, .cpus = 1, .processes = 100};
  ParentCgroup parent;
  for (auto [controller, folder] : own_cgroup()) {
    // This process has already moved, if it has set up a worker before.
    if (folder.is_v2 && folder.path.filename() == worker_cgroup_name) {
      folder.path = folder.path.parent_path();
    }
    try {
      if (::access(folder.path.c_str(), W_OK) != 0) {
        throw_errno("write to the cgroup " + folder.path.string());
      }
      if (folder.is_v2) {
        enable_for_children(folder, controller);
      }
      const JobCgroup trial({{controller, folder}}, trial_limits);
      remove_leftovers(folder.path);
      parent.cgroup[controller] = folder;
    } catch (const std::runtime_error& error) {
      parent.problem = parent.problem.empty() ? error.what() : parent.problem;
    }
  }
  if (const std::string error = parent.cgroup.empty() ? "" : try_to_join(parent.cgroup); !error.empty()) {
    return {.problem = "a process cannot join a new cgroup: " + error};
  }
  if (parent.problem.empty() && !parent.support().is_complete()) {
    parent.problem = "the cgroup controllers for them are not mounted";
  }
  return parent;
}

LimitSupport ParentCgroup::support() const {
  return {.memory = cgroup.contains(Controller::memory),
          .cpus = cgroup.contains(Controller::cpu),
          .processes = cgroup.contains(Controller::pids)};
}

JobCgroup::JobCgroup(Cgroup parent, const JobLimits& limits) : cgroup_(std::move(parent)) {
  const std::string name = formatted("{}{}-{}", job_prefix, ::getpid(), random_hex(name_suffix_bytes));
  for (auto& [controller, folder] : cgroup_) {
    folder.path /= name;
  }
  try {
    for (const auto& [controller, folder] : cgroup_) {
      fs::create_directory(folder.path);
      if (controller == Controller::memory && limits.memory_bytes > 0) {
        limit_memory(folder, limits.memory_bytes);
      } else if (controller == Controller::cpu && limits.cpus > 0) {
        limit_cpus(folder, limits.cpus);
      } else if (controller == Controller::pids && limits.processes > 0) {
        write_file(folder.path / "pids.max", std::to_string(limits.processes));
      }
    }
  } catch (...) {
    remove();
    throw;
  }
}

std::vector<fs::path> JobCgroup::member_files() const {
  std::vector<fs::path> files;
  for (const auto& [controller, folder] : cgroup_) {
    // `tasks` moves one thread, which is all that a new process has. That avoids a slow global lock.
    add_unique(files, folder.path / (folder.is_v2 ? "cgroup.procs" : "tasks"));
  }
  return files;
}

void JobCgroup::remove() const {
  // This fails if a process is stuck in the GPU driver. A later worker then removes the cgroup.
  for (const auto& [controller, folder] : cgroup_) {
    std::error_code ignored;
    fs::remove(folder.path, ignored);
  }
}

}  // namespace gpumatrix::worker

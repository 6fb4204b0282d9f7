#include "worker/isolation/job_directory.hpp"

#include <unistd.h>

#include "core/files/tree.hpp"

namespace gpumatrix::worker {

JobDirectory::JobDirectory(const Sandbox& sandbox, const fs::path& attempt_folder, bool for_container)
    : sandbox_(sandbox),
      host_path_(attempt_folder / "job"),
      job_path_(sandbox.bubblewrap.empty() && !for_container ? host_path_ : mount_point),
      is_container_(for_container) {
  if (sandbox_.user) {
    // Each job gets a unique group id. Only that group may enter the attempt's folder, which keeps other jobs
    // out although they run as the same user.
    group_.emplace();
    change_owner_recursively(attempt_folder, ::geteuid(), group_->id());
    fs::permissions(attempt_folder, fs::perms::owner_all | fs::perms::group_exec);
  }
  fs::create_directories(host_path_ / "tmp");
  fs::create_directory(host_path_ / "home");
}

JobDirectory::JobDirectory(const Sandbox& sandbox)
    : sandbox_(sandbox), host_path_(mount_point), job_path_(mount_point), is_container_(true) {}

bool JobDirectory::has_own_home() const {
  return is_container_ || sandbox_.user || (!sandbox_.bubblewrap.empty() && !sandbox_.whole_machine);
}

std::string JobDirectory::job_user_name() const {
  return sandbox_.user ? sandbox_.user->name : "";
}

std::optional<fs::path> JobDirectory::mount_writable(const fs::path& folder, const std::string& name) {
  if (sandbox_.bubblewrap.empty()) {
    return sandbox_.user ? std::nullopt : std::optional(folder);
  }
  if (sandbox_.user && ::chown(folder.c_str(), sandbox_.user->id, ::getegid()) != 0) {
    return std::nullopt;
  }
  fs::create_directory(host_path_ / name);
  shared_mounts_.insert(shared_mounts_.end(), {"--bind", folder, job_path_ / name});
  return job_path_ / name;
}

fs::path JobDirectory::cache_directory() const {
  return sandbox_.bubblewrap.empty() ? fs::path() : host_path_.parent_path().parent_path() / "shelf";
}

void JobDirectory::mount_read_only(const fs::path& folder, const std::string& name) {
  fs::create_directory(host_path_ / name);
  shared_mounts_.insert(shared_mounts_.end(), {"--ro-bind", folder, job_path_ / name});
}

std::optional<Identity> JobDirectory::transfer_to_job_user() const {
  if (!sandbox_.user || !group_) {
    return std::nullopt;
  }
  change_owner_recursively(host_path_, sandbox_.user->id, group_->id());
  return Identity{.user = sandbox_.user->id, .group = group_->id(), .other_groups = sandbox_.user->groups};
}

void JobDirectory::confine(Command& command, const std::vector<fs::path>& devices,
                           const Strings& hidden) const {
  command.identity = transfer_to_job_user();
  command.supervisor_path = sandbox_.supervisor;
  if (!sandbox_.bubblewrap.empty()) {
    command.wrapper = bubblewrap_command(devices, hidden);
  }
}

Strings JobDirectory::bubblewrap_command(const std::vector<fs::path>& devices, const Strings& hidden) const {
  Strings arguments{
      sandbox_.bubblewrap, "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--proc", "/proc", "--chdir", "/"};
  const auto add = [&](const Strings& more) { arguments.insert(arguments.end(), more.begin(), more.end()); };
  if (::geteuid() == 0) {
    add({"--cap-drop", "ALL"});
  }
  if (sandbox_.user) {
    // The supervisor process, which is the job's parent, needs these capabilities to start and kill a job
    // that runs as another user. The job loses them when it switches to that user.
    for (const char* capability : {"CAP_SETUID", "CAP_SETGID", "CAP_CHOWN", "CAP_KILL"}) {
      add({"--cap-add", capability});
    }
  }
  Mounts mounts = sandbox_.mounts;
  if (!is_trusted_) {
    mounts.forbid_writes();
  }
  if (!sandbox_.whole_machine) {
    add({"--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm"});
    add({"--bind", host_path_ / "tmp", "/tmp", "--symlink", "../tmp", "/var/tmp"});
    for (const fs::path& device : devices) {
      mounts.add(device, Mounts::Access::write);
    }
  }
  for (const std::string& path : hidden) {
    mounts.add(path, Mounts::Access::none);
  }
  for (const fs::path& path : sandbox_.hidden) {
    mounts.add(path, Mounts::Access::none);
  }
  add({"--bind", host_path_, job_path_});
  add(shared_mounts_);
  add(mounts.bubblewrap_arguments());
  add({"--remount-ro", "/", "--"});
  return arguments;
}

void JobDirectory::retarget_links(const std::string& subfolder) const {
  if (job_path_ == host_path_) {
    return;
  }
  const std::string prefix = job_path_ / "";
  std::vector<fs::path> links;
  walk_tree(host_path_ / subfolder, [&](const fs::directory_entry& entry) {
    if (entry.is_symlink() && fs::read_symlink(entry.path()).string().starts_with(prefix)) {
      links.push_back(entry.path());
    }
    return true;
  });
  for (const fs::path& link : links) {
    const std::string target =
        host_path_.string() + "/" + fs::read_symlink(link).string().substr(prefix.size());
    if (std::error_code read_only; fs::remove(link, read_only)) {
      fs::create_symlink(target, link);
    }
  }
}

}  // namespace gpumatrix::worker

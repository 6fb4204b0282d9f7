#include "worker/isolation/mounts.hpp"

#include "core/files/paths.hpp"
#include "core/process/environment.hpp"

namespace gpumatrix::worker {

void Mounts::add(const fs::path& path, Access access) {
  std::error_code absent;
  const fs::path real = fs::canonical(path, absent);
  if (absent) {
    return;
  }
  const auto set = [&](const fs::path& name) {
    Mount& mount = paths_[name];
    mount.access = std::max(mount.access, access);
    mount.real_path = name == real ? real : fs::weakly_canonical(name);
    const bool is_top_level_link = name.parent_path() == "/" && fs::is_symlink(name);
    mount.top_level_link = is_top_level_link ? fs::read_symlink(name) : fs::path();
  };
  set(real);
  // If `path` goes through symlinks, expose it under that name too, because the job may use either name.
  const fs::path as_written = (fs::absolute(path) / "").lexically_normal().parent_path();
  if (access != Access::none) {
    set(as_written);
  }
}

void Mounts::add_system() {
  for (const char* glob : {"usr", "bin", "sbin", "lib*", "etc", "opt", "sys", "nix", "gnu", "snap"}) {
    for (const fs::path& folder : entries_matching("/", glob)) {
      add(folder, Access::read);
    }
  }
  // resolv.conf is often a link into /run. The rest of /run stays hidden, because its sockets would let a job
  // escape from the sandbox.
  add("/etc/resolv.conf", Access::read);
  for (const fs::path& folder : entries_matching("/run", "nvidia*")) {
    add(folder, Access::read);
  }
  add("/etc/gpumatrix", Access::none);
  for (const std::string& folder : split(own_variable("PATH") + ":" + own_variable("LD_LIBRARY_PATH"), ":")) {
    if (folder.starts_with('/')) {
      add_program_folder(folder);
    }
  }
}

void Mounts::add_program_folder(const fs::path& folder) {
  const fs::path home = own_variable("HOME");
  const auto add_unless_private = [&](const fs::path& path) {
    // A home folder and ~/.local hold personal files as well as programs, so neither is exposed as a whole.
    const bool is_private = path == "/" || is_within(home, path) || path == home / ".local";
    if (!is_private) {
      add(path, Access::read);
    }
    return !is_private;
  };
  const fs::path programs = (folder / "").lexically_normal().parent_path();
  add_unless_private(programs);
  if (!contains(Strings{"bin", "sbin", "shims", "condabin"}, programs.filename().string())) {
    return;
  }
  // If the parent folder also has a lib* folder, it is an installation prefix, and is exposed too. If that
  // prefix is private, such as a home folder, only its lib* folders are exposed.
  const fs::path prefix = programs.parent_path();
  for (const fs::path& libraries : entries_matching(prefix, "lib*")) {
    if (std::error_code error; !fs::is_directory(libraries, error)) {
      continue;
    }
    const bool added_prefix = add_unless_private(prefix);
    if (!added_prefix) {
      add(libraries, Access::read);
    }
  }
}

void Mounts::forbid_writes() {
  for (auto& [path, mount] : paths_) {
    if (mount.access == Access::write) {
      mount.access = Access::read;
    }
  }
}

Strings Mounts::arguments_for(const fs::path& path, const Mount& mount) {
  if (!mount.top_level_link.empty()) {
    return {"--symlink", mount.top_level_link, path};
  }
  if (mount.access == Access::none) {
    return fs::is_directory(path) ? Strings{"--tmpfs", path} : Strings{"--ro-bind", "/dev/null", path};
  }
  return {mount.access == Access::write ? "--dev-bind-try" : "--ro-bind-try", path, path};
}

Strings Mounts::bubblewrap_arguments() const {
  // bwrap reads the whole mount table for each mount that it makes, and /sys adds many entries to the table.
  // Mounting /sys last is therefore faster.
  Strings arguments;
  Strings sys_arguments;
  // A path sorts before the paths below it, so the mounts that enclose the current path form a stack.
  std::vector<std::pair<fs::path, Access>> enclosing{{"/", Access::none}};
  const auto append_mount = [&](const fs::path& path, const Mount& mount) {
    std::ranges::move(arguments_for(path, mount),
                      std::back_inserter(is_within(path, "/sys") ? sys_arguments : arguments));
  };
  for (const auto& [path, mount] : paths_) {
    while (!is_within(path, enclosing.back().first)) {
      enclosing.pop_back();
    }
    const Access parent_access = enclosing.back().second;
    const bool is_real = mount.real_path == path;
    // Inside a folder that is already exposed, readable paths and symlinks need no mount of their own.
    const bool is_covered = parent_access != Access::none && (mount.access == Access::read || !is_real);
    if (mount.access == parent_access || is_covered) {
      continue;
    }
    append_mount(path, mount);
    enclosing.emplace_back(path, mount.access);
    if (is_real || !mount.top_level_link.empty()) {
      continue;
    }
    // This path is a second name for `real_path`. Whatever is hidden below `real_path` must also be hidden
    // below this name.
    for (const auto& [other, other_mount] : paths_) {
      if (other_mount.access == Access::none && is_within(other, mount.real_path)) {
        append_mount((path / other.lexically_relative(mount.real_path)).lexically_normal(),
                     {.access = Access::none});
      }
    }
  }
  std::ranges::move(sys_arguments, std::back_inserter(arguments));
  return arguments;
}

}  // namespace gpumatrix::worker

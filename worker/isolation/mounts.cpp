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
    Place& place = paths_[name];
    place.access = std::max(place.access, access);
    place.real = name == real ? real : fs::weakly_canonical(name);
    place.top_level_link =
        name.parent_path() == "/" && fs::is_symlink(name) ? fs::read_symlink(name) : fs::path();
  };
  set(real);
  // The links on the way must lead there in the sandbox too.
  if (const fs::path written = (fs::absolute(path) / "").lexically_normal().parent_path();
      access != Access::none) {
    set(written);
  }
}

void Mounts::add_system() {
  for (const char* glob : {"usr", "bin", "sbin", "lib*", "etc", "opt", "sys", "nix", "gnu", "snap"}) {
    for (const fs::path& folder : entries_matching("/", glob)) {
      add(folder, Access::read);
    }
  }
  // These mostly lead into /run, whose other sockets would be ways out.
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
    // A home and its .local hold far more than programs.
    const bool is_private = path == "/" || is_within(home, path) || path == home / ".local";
    if (!is_private) {
      add(path, Access::read);
    }
    return !is_private;
  };
  const fs::path own = (folder / "").lexically_normal().parent_path();
  add_unless_private(own);
  if (contains(Strings{"bin", "sbin", "shims", "condabin"}, own.filename().string())) {
    for (const fs::path& libraries : entries_matching(own.parent_path(), "lib*")) {
      if (std::error_code error;
          fs::is_directory(libraries, error) && !add_unless_private(own.parent_path())) {
        add(libraries, Access::read);
      }
    }
  }
}

Strings Mounts::arguments_for(const fs::path& path, const Place& place) {
  if (!place.top_level_link.empty()) {
    return {"--symlink", place.top_level_link, path};
  }
  if (place.access == Access::none) {
    return fs::is_directory(path) ? Strings{"--tmpfs", path} : Strings{"--ro-bind", "/dev/null", path};
  }
  return {place.access == Access::write ? "--dev-bind-try" : "--ro-bind-try", path, path};
}

Strings Mounts::bubblewrap_arguments() const {
  // bwrap reads the whole table of mounts for each one that it makes, and /sys brings many. So that goes
  // last.
  Strings arguments;
  Strings of_sys;
  // Paths sort before those below them, so the mounts that enclose the next one form a stack.
  std::vector<std::pair<fs::path, Access>> enclosing{{"/", Access::none}};
  const auto mount = [&](const fs::path& path, const Place& place) {
    std::ranges::move(arguments_for(path, place),
                      std::back_inserter(is_within(path, "/sys") ? of_sys : arguments));
  };
  for (const auto& [path, place] : paths_) {
    while (!is_within(path, enclosing.back().first)) {
      enclosing.pop_back();
    }
    const Access around = enclosing.back().second;
    const bool is_real = place.real == path;
    // Below a folder that shows, the links on the way are there already.
    if (place.access == around || (around != Access::none && (place.access == Access::read || !is_real))) {
      continue;
    }
    mount(path, place);
    enclosing.emplace_back(path, place.access);
    if (is_real || !place.top_level_link.empty()) {
      continue;
    }
    // It is a second way to the same files, and must hide the same.
    for (const auto& [other, other_place] : paths_) {
      if (other_place.access == Access::none && is_within(other, place.real)) {
        mount((path / other.lexically_relative(place.real)).lexically_normal(), {.access = Access::none});
      }
    }
  }
  std::ranges::move(of_sys, std::back_inserter(arguments));
  return arguments;
}

}  // namespace gpumatrix::worker

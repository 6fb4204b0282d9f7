#pragma once

#include <map>

#include "core/files/file.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix::worker {

/// The host paths that a sandbox exposes, and the access to each. Nothing is exposed by default, and a deeper
/// path overrides its parents.
class Mounts {
public:
  /// What a job may do with a path. If a path is added twice, `none` overrides `write`, and `write` overrides
  /// `read`.
  enum class Access : std::uint8_t { read, write, none };

  /// Sets the access to a path. A path that does not exist is ignored.
  void add(const fs::path& path, Access access);
  /// Exposes the system's folders, and the folders on this process's PATH and LD_LIBRARY_PATH, read-only.
  void add_system();
  /// Exposes a folder of programs read-only. For a folder such as `prefix/bin`, this also exposes the rest of
  /// the installation in `prefix`, which the programs may need.
  void add_program_folder(const fs::path& folder);

  /// Makes every writable path read-only.
  void forbid_writes();

  [[nodiscard]] Strings bubblewrap_arguments() const;

private:
  /// How one path is mounted.
  struct Mount {
    Access access = Access::read;
    /// The path with all symlinks resolved.
    fs::path real_path;
    /// The link's target if the path is a symlink directly under `/`, such as /bin -> usr/bin. Empty for any
    /// other path.
    fs::path top_level_link;
  };

  static Strings arguments_for(const fs::path& path, const Mount& mount);

  std::map<fs::path, Mount> paths_;
};

}  // namespace gpumatrix::worker

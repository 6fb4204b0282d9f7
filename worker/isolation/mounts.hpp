#pragma once

#include <map>

#include "core/files/file.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix::worker {

/// Which of the machine's files a sandbox shows. It starts with none, and a deeper path overrides those above
/// it.
class Mounts {
public:
  /// Where two are asked for one path, the later one here wins.
  enum class Access : std::uint8_t { read, write, none };

  /// A path that does not exist is passed over.
  void add(const fs::path& path, Access access);
  /// The system's folders, and the programs and libraries on this process's search paths.
  void add_system();
  /// With the rest of the installation that the folder belongs to.
  void add_program_folder(const fs::path& folder);

  [[nodiscard]] Strings bubblewrap_arguments() const;

private:
  struct Place {
    Access access = Access::read;
    /// Where its links lead.
    fs::path real;
    /// What it says, if it is a link such as /bin where /usr is merged.
    fs::path top_level_link;
  };

  static Strings arguments_for(const fs::path& path, const Place& place);

  std::map<fs::path, Place> paths_;
};

}  // namespace gpumatrix::worker

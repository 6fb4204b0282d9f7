#pragma once

#include "core/binary/package/file_kind.hpp"
#include "core/files/scratch.hpp"
#include "core/prune/policy.hpp"
#include "core/prune/report.hpp"

namespace gpumatrix {

/// A file, wheel or folder to prune.
struct PruneInput {
  fs::path path;
  /// The path as messages show it.
  std::string name;
  /// A file that is `named` must be a binary or a wheel. Any other `found` file is left as it is.
  FileOrigin origin = FileOrigin::named;
  /// If this is not empty, it is added to the version of every wheel; see wheel_names.hpp.
  std::string wheel_label;
};

/// A verified pruned copy in a temporary folder. It gets its name only when commit() is called, so an error
/// or an interrupt leaves no partial output.
class PrunedCopy {
public:
  /// Prunes `input`, which is not changed. The copy is made inside `folder`, which must be on the file system
  /// of its destination. Throws InputError, and ReadStopped if a stop is requested.
  PrunedCopy(PruneInput input, const fs::path& folder, const PrunePolicy& policy,
             const std::stop_token& stop);

  [[nodiscard]] const PruneReport& report() const { return report_; }

  /// Moves the copy to `destination`, which it replaces unless that is a folder with content.
  void commit(const fs::path& destination) const;

private:
  PruneInput input_;
  ScratchFolder scratch_;
  fs::path copy_;
  PruneReport report_;
};

/// Returns the size of a file, or the total size of the files below a folder.
std::int64_t total_size(const fs::path& path);

}  // namespace gpumatrix

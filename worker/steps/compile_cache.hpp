#pragma once

#include "worker/isolation/enclosure.hpp"
#include "worker/toolkit/nvcc_script.hpp"

namespace gpumatrix::worker {

/// ccache's folders, one for each project, since a job can read and write all in the one that it is given.
class CompileCaches {
public:
  /// It does nothing with `max_bytes` 0, or if there is no ccache. It removes the folders that have long been
  /// unused.
  CompileCaches(const fs::path& folder, std::int64_t max_bytes);

  /// Lets a build into its project's folder. Nothing if it is not to use one.
  [[nodiscard]] std::optional<CompileCache> open_to(const Assignment& assignment, const std::string& tools,
                                                    const Strings& source_files, Enclosure& enclosure) const;

private:
  fs::path folder_;
  std::int64_t max_bytes_;
  fs::path program_;
};

}  // namespace gpumatrix::worker

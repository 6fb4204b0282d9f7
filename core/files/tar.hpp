#pragma once

#include "core/files/file.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {

/// Holds an archive to the limits on what it unpacks to.
class UnpackBudget {
public:
  /// Throws InputError past a limit.
  void spend(std::int64_t files, std::int64_t bytes);

private:
  std::int64_t files_ = 0;
  std::int64_t bytes_ = 0;
};

/// Writes the files and links at `paths`, relative to `root`, as a zstd tar. Only names, content and the
/// executable bit go in, so the same tree always gives the same bytes.
void pack_tree(const fs::path& root, Strings paths, const fs::path& archive_path);

/// Unpacks a tar (plain, gzip, bzip2, xz or zstd) into `folder`. All files get one modification time, but
/// objects and programs an earlier one, so that `make` never takes another toolkit's output for up to date.
/// Throws InputError for a broken archive, or one that reaches outside the folder or past the budget.
void unpack_tree(const fs::path& archive_path, const fs::path& folder);

/// Makes the folders above `relative` below `root`, and returns the full path. Throws InputError if that
/// would leave `root`, by name or through a link.
fs::path prepare_path_below(const fs::path& root, const std::string& relative);

}  // namespace gpumatrix

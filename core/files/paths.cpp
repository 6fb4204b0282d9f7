#include "core/files/paths.hpp"

#include <algorithm>

#include "core/text/glob.hpp"

namespace gpumatrix {

std::vector<fs::path> entries_matching(const fs::path& folder, const std::string& glob) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    if (glob_matches(glob, at->path().filename())) {
      entries.push_back(at->path());
    }
  }
  std::ranges::sort(entries);
  return entries;
}

bool is_within(const fs::path& inner, const fs::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

}  // namespace gpumatrix

#include "worker/steps/artifacts.hpp"

#include <set>

#include "core/binary/elf.hpp"
#include "core/files/paths.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "core/text/glob.hpp"
#include "worker/steps/job_ended.hpp"

namespace gpumatrix::worker {
namespace {

constexpr std::size_t max_artifacts = 50'000;
constexpr int max_folder_links = 1000;

[[noreturn]] void fail(const std::string& detail) {
  throw JobEnded(JobState::failed, reason::artifacts, detail);
}

/// The part of a glob before its first wildcard, so that the search need not start at the top.
fs::path fixed_prefix(const std::string& glob) {
  fs::path prefix;
  for (const std::string& name : split(glob, "/")) {
    if (name.find_first_of("*?[\\") != std::string::npos) {
      break;
    }
    prefix /= name;
  }
  return prefix;
}

void require_inside(const fs::path& path, const fs::path& folder) {
  if (fs::weakly_canonical(path).lexically_relative(fs::canonical(folder)).begin()->string() == "..") {
    fail(formatted("'{}' is a link that leads out of the source folder; copy the file instead",
                   path.lexically_relative(folder).string()));
  }
}

/// Nothing that a glob takes in may be passed over in silence, or it would miss its audit.
class Search {
public:
  Search(const std::string& glob, const fs::path& folder) : glob_(glob + "/**"), folder_(folder) {}

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the folders are.
  void visit(const fs::path& path, bool is_start = false) {
    const std::string relative = path.lexically_normal().lexically_relative(folder_);
    const bool is_wanted = path_glob_matches(glob_, relative);
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (is_wanted && fs::is_regular_file(status)) {
      require_inside(path, folder_);
      paths_.push_back(relative);
    }
    if (!fs::is_directory(status)) {
      return;
    }
    if (is_start || fs::is_symlink(path)) {
      if (!is_start && (!is_wanted || leads_back(path))) {
        return;
      }
      require_inside(path, folder_);
      if (++links_ > max_folder_links) {
        fail(formatted("the artifacts lead through more than {} links to folders", max_folder_links));
      }
    }
    const fs::directory_iterator entries(path, error);
    if (error && is_wanted) {
      fail(formatted("the folder '{}' cannot be read: {}", relative, error.message()));
    }
    for (const fs::directory_entry& entry : entries) {
      visit(entry.path());
    }
  }

  Strings take_paths() { return std::move(paths_); }

private:
  /// To a folder that the search is in the middle of, or one above that.
  [[nodiscard]] bool leads_back(const fs::path& link) const {
    const fs::path target = fs::canonical(link);
    for (fs::path above = link.parent_path(); is_within(above, folder_); above = above.parent_path()) {
      if (fs::canonical(above) == target) {
        return true;
      }
    }
    return false;
  }

  std::string glob_;
  const fs::path& folder_;
  Strings paths_;
  int links_ = 0;
};

}  // namespace

Strings files_matching(const std::string& glob, const fs::path& folder) {
  Search search(glob, folder);
  search.visit(folder / fixed_prefix(glob), true);
  return search.take_paths();
}

Strings find_artifacts(const Strings& globs, const fs::path& folder) {
  std::set<std::string> all;
  for (const std::string& glob : globs) {
    const Strings paths = files_matching(glob, folder);
    if (paths.empty()) {
      fail(formatted("the build made no file that matches the artifact '{}'", glob));
    }
    all.insert(paths.begin(), paths.end());
  }
  if (all.size() > max_artifacts) {
    fail(formatted("the artifacts are {} files, and the limit is {}; pack them into an archive", all.size(),
                   max_artifacts));
  }
  for (const std::string& path : all) {
    if (std::cmp_greater(fs::file_size(folder / path), max_blob_bytes)) {
      fail(formatted("the artifact '{}' is larger than the limit of {}", path, format_size(max_blob_bytes)));
    }
  }
  if (const auto broken = std::ranges::find_if_not(all, is_utf8); broken != all.end()) {
    fail(formatted("the name of the artifact '{}' is not UTF-8", printable(*broken)));
  }
  return {all.begin(), all.end()};
}

PrebuiltArtifacts::PrebuiltArtifacts(const Strings& globs, const fs::path& folder) : folder_(folder) {
  for (const std::string& glob : globs) {
    for (const std::string& path : files_matching(glob, folder)) {
      written_at_[path] = fs::last_write_time(folder / path);
    }
  }
}

std::optional<std::string> PrebuiltArtifacts::first_unwritten() const {
  for (const auto& [path, time] : written_at_) {
    if (std::error_code gone; fs::last_write_time(folder_ / path, gone) == time) {
      return path;
    }
  }
  return std::nullopt;
}

std::optional<std::string> first_to_load_toolkit_libraries(const std::vector<Artifact>& artifacts,
                                                           const fs::path& folder) {
  for (const Artifact& artifact : artifacts) {
    // The names of the libraries that an ELF file needs are near its start.
    const fs::path path = folder / artifact.path;
    const std::string start = fs::is_regular_file(path) ? File::open(path).read() : "";
    for (const char* name :
         {"cudart", "cublas", "cufft", "curand", "cusolver", "cusparse", "nppc", "nvjpeg", "nvrtc"}) {
      if (start.starts_with(elf_magic) && start.contains(formatted("lib{}.so.", name))) {
        return artifact.path;
      }
    }
  }
  return std::nullopt;
}

void upload_artifacts(std::vector<Artifact>& artifacts, const fs::path& folder, AttemptLink& link,
                      FileCache& cache) {
  std::set<std::string> uploaded;
  for (Artifact& artifact : artifacts) {
    const fs::path file = folder / artifact.path;
    artifact.sha256 = Digest::of_file(file);
    artifact.size = static_cast<std::int64_t>(fs::file_size(file));
    artifact.executable = is_executable(file);
    if (uploaded.insert(artifact.sha256.text()).second) {
      link.upload(artifact.sha256, file);
      cache.add_link(artifact.sha256, file);
    }
  }
}

}  // namespace gpumatrix::worker

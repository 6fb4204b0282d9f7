#include "worker/steps/compile_cache.hpp"

#include "core/files/paths.hpp"
#include "core/files/scratch.hpp"

namespace gpumatrix::worker {
namespace {

constexpr std::chrono::days max_unused_age{14};

/// Returns a hash that is added to ccache's keys. ccache does not notice when a new header shadows another on
/// the include path. The hash therefore covers what could cause that: the names of the source files, the
/// tools, the script and its variables. The job's nvcc wrapper also adds the names of generated headers.
std::string salt_for(const JobSpec& spec, const std::string& tools, const Strings& source_files) {
  Strings parts = source_files;
  parts.insert(parts.end(), {tools, std::string(spec.script.run.text())});
  for (const auto& [name, value] : spec.env) {
    parts.insert(parts.end(), {name, value});
  }
  for (const Variable& var : spec.vars) {
    parts.insert(parts.end(), {var.name, var.value});
  }
  return Digest::of(join(parts, "\n")).text();
}

}  // namespace

CompileCaches::CompileCaches(const fs::path& folder, std::int64_t max_bytes)
    : folder_(fs::absolute(folder)),
      max_bytes_(max_bytes),
      program_(max_bytes > 0 ? find_program("ccache").value_or("") : "") {
  for (const fs::path& project : entries_matching(folder_, "*")) {
    if (std::error_code error;
        fs::last_write_time(project, error) < fs::file_time_type::clock::now() - max_unused_age) {
      remove_tree(project);
    }
  }
}

std::optional<CompileCache> CompileCaches::mount_for_build(const Assignment& assignment,
                                                           const std::string& tools,
                                                           const Strings& source_files,
                                                           JobDirectory& job_directory) const {
  // A build with secrets is not cached: a secret could end up in an object file that other jobs can read.
  // An untrusted build could plant object files for later builds.
  if (program_.empty() || !assignment.spec.build.cache || !assignment.spec.secrets.empty() ||
      assignment.spec.untrusted || !is_plain_name(assignment.project) ||
      std::ranges::none_of(source_files, [](const std::string& name) { return name.ends_with(".cu"); })) {
    return std::nullopt;
  }
  const fs::path folder = folder_ / assignment.project;
  std::error_code error;
  if (fs::create_directories(folder, error)) {
    fs::permissions(folder_, fs::perms::owner_all, error);
  }
  fs::last_write_time(folder, fs::file_time_type::clock::now(), error);
  if (error) {
    return std::nullopt;
  }
  const auto seen_as = job_directory.mount_writable(folder, "ccache");
  if (!seen_as) {
    return std::nullopt;
  }
  return CompileCache{.program = program_,
                      .folder = *seen_as,
                      .job_folder = job_directory.job_path(),
                      .max_bytes = max_bytes_,
                      .salt = salt_for(assignment.spec, tools, source_files)};
}

}  // namespace gpumatrix::worker

#include "worker/steps/build_key.hpp"

#include <cstring>

#include "core/files/tree.hpp"
#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "worker/steps/job_environment.hpp"

namespace gpumatrix::worker {
namespace {

/// Finds which per-job environment variables, such as GPUMATRIX_JOB, appear by name in a build's spec or
/// source. Only those become part of the cache key. If all of them did, no build would ever be reused.
class PerJobVariables {
public:
  explicit PerJobVariables(const Assignment& assignment) : values_(per_job_variables(assignment)) {}

  void scan(std::string_view text) {
    for (const auto& [name, value] : values_) {
      if (::memmem(text.data(), text.size(), name.data(), name.size()) != nullptr) {
        mentioned_[name] = value;
      }
    }
  }

  void scan_file(const fs::path& path) {
    // Chunks overlap, so that a name that spans two chunks is still found.
    constexpr std::size_t overlap = 32;
    if (!fs::is_regular_file(fs::symlink_status(path))) {
      return;
    }
    const File file = File::open(path);
    const std::int64_t size = file.size();
    for (std::int64_t offset = 0; offset < size; offset += std::int64_t{chunk_bytes}) {
      scan(file.read_at(offset, chunk_bytes + overlap));
    }
  }

  [[nodiscard]] const Environment& mentioned() const { return mentioned_; }

private:
  Environment values_;
  Environment mentioned_;
};

/// Returns the spec without the fields that cannot affect the artifacts. It starts from the whole spec and
/// removes fields, so that new fields are part of the key by default.
JobSpec spec_for_key(JobSpec spec) {
  spec.entry.clear();
  spec.line = 0;
  spec.image.clear();
  spec.allow_failure = false;
  spec.strict = false;
  spec.queue_timeout.reset();
  spec.resources = {};
  spec.untrusted = false;
  spec.repositories.clear();
  // The content of the inputs is in the key instead of the names of their entries.
  spec.needs.clear();
  // A reused build is audited again, which also checks its pruned libraries, so the audit's settings are left
  // out. The promise (the GPUs that the artifacts must support) and `allow_partial` stay in the key only if a
  // pruning rule depends on them: a rule with `keep: auto`, or a rule that prunes artifacts.
  BuildSpec& build = spec.build;
  build.max_size_bytes.reset();
  build.budget = {};
  build.rehearse_jit = true;
  build.one_of.clear();
  build.cache = true;
  bool needs_promise = false;
  for (PruneRule& rule : build.prune) {
    rule.line = 0;
    needs_promise = needs_promise || rule.keep == Keep::promised || rule.scope == PruneScope::artifacts;
  }
  if (!needs_promise) {
    build.promise = Promise();
    build.allow_partial.clear();
  }
  return spec;
}

}  // namespace

Strings list_source_files(const fs::path& source) {
  Strings names;
  walk_whole_tree(source, [&](const fs::directory_entry& entry) {
    if (entry.path().filename() == ".git") {
      return false;
    }
    if (entry.is_symlink() || !entry.is_directory()) {
      names.push_back(entry.path().lexically_relative(source));
    }
    return true;
  });
  std::ranges::sort(names);
  return names;
}

Digest build_key(const Assignment& assignment, BuildInputs inputs) {
  const std::string spec = encode_json(spec_for_key(assignment.spec));
  PerJobVariables per_job(assignment);
  per_job.scan(spec);
  for (const std::string& name : inputs.source_files) {
    per_job.scan_file(inputs.source / name);
  }
  // Leave out the account's variables, so that workers that run as different users can share builds.
  for (const char* name : {"HOME", "USER", "LOGNAME"}) {
    inputs.inherited.erase(name);
  }
  Strings parts{spec,
                inputs.source_id,
                inputs.tools,
                join(inputs.targets, " ", &Target::text),
                inputs.isolation,
                name_of(this_platform),
                GPUMATRIX_VERSION};
  parts.push_back(std::to_string(assignment.inputs.size()));
  for (const Artifact& input : assignment.inputs) {
    parts.push_back(formatted("{} {} {}", input.sha256.text(), input.executable, input.path));
  }
  for (const Environment* variables :
       {&std::as_const(inputs.inherited), &std::as_const(inputs.secrets), &per_job.mentioned()}) {
    parts.push_back(std::to_string(variables->size()));
    for (const auto& [name, value] : *variables) {
      parts.push_back(formatted("{}={}", name, value));
    }
  }
  return Digest::of(
      join(parts, "", [](const std::string& part) { return formatted("{}:{}", part.size(), part); }));
}

}  // namespace gpumatrix::worker

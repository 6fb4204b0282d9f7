#include "worker/steps/forced_jit.hpp"

#include "core/binary/audit/file_audit.hpp"
#include "core/binary/package/walk.hpp"
#include "core/prune/path_pruner.hpp"
#include "core/prune/ptx_only_policy.hpp"

namespace gpumatrix::worker {
namespace {

/// Returns the toolkit's fatbins in one input. The build lists them under only one name of a file that has
/// several.
std::vector<FatbinRange> toolkit_fatbins_in(const Artifact& input, const Assignment& assignment) {
  std::vector<FatbinRange> ranges;
  for (const FatbinRange& range : assignment.toolkit_fatbins) {
    for (const Artifact& other : assignment.inputs) {
      if (other.sha256 == input.sha256 && range.is_in(other.path)) {
        ranges.emplace_back(range).path.replace(0, other.path.size(), input.path);
      }
    }
  }
  return ranges;
}

/// Returns the names of the binaries in a file or a package that have device code and are not NVIDIA's.
Strings find_own_binaries(const fs::path& path, const std::string& name, const std::stop_token& stop) {
  Strings names;
  const auto add = [&](const std::string& binary_name, Binary& binary) {
    if (!is_made_by_nvidia(binary_name, binary) &&
        (!binary.unread_code().empty() || binary.defines_any_code())) {
      names.push_back(binary_name);
    }
  };
  visit_binaries(path, name, DataSearch::if_no_other_code, add, stop);
  return names;
}

/// Returns the reason why one of the `binaries` in the input at `path` still has cubins, if one has.
std::optional<std::string> find_remaining_cubins(const PruneReport& report, const std::string& path,
                                                 const Strings& binaries) {
  if (const auto note = std::ranges::find(report.notes, PruneNote::Kind::skipped_code, &PruneNote::kind);
      note != report.notes.end()) {
    return describe_notes({*note}).front();
  }
  // Each `!` in a name stands for one package around the binary, and only a wheel can be rewritten.
  const std::ptrdiff_t reachable_depth = std::ranges::count(path, '!') + (path.ends_with(".whl") ? 1 : 0);
  for (const std::string& name : binaries) {
    if (std::ranges::count(name, '!') > reachable_depth) {
      return name + " is in a package that cannot be rewritten";
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> remove_own_cubins(const Assignment& assignment, const fs::path& source,
                                             const std::stop_token& stop) {
  bool has_own_code = false;
  try {
    for (const Artifact& input : assignment.inputs) {
      const fs::path path = source / input.path;
      const Strings binaries = find_own_binaries(path, input.path, stop);
      if (binaries.empty()) {
        continue;
      }
      has_own_code = true;
      const PrunedCopy copy({.path = path, .name = input.path, .origin = FileOrigin::found},
                            path.parent_path(), PtxOnlyPolicy(toolkit_fatbins_in(input, assignment)), stop);
      if (auto reason = find_remaining_cubins(copy.report(), input.path, binaries)) {
        return reason;
      }
      if (copy.report().is_changed) {
        copy.commit(path);
      }
    }
  } catch (const InputError& error) {
    return error.what();
  }
  return has_own_code ? std::nullopt : std::optional<std::string>("the test's artifacts have no device code");
}

}  // namespace gpumatrix::worker

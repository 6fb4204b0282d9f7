#include "worker/steps/forced_jit.hpp"

#include "core/binary/audit/file_audit.hpp"
#include "core/binary/package/walk.hpp"
#include "core/prune/path_pruner.hpp"
#include "core/prune/ptx_only_policy.hpp"
#include "core/text/format.hpp"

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

/// The names of the binaries with device code in a file or a package.
struct Binaries {
  Strings own;
  Strings from_nvidia;
};

Binaries find_binaries(const fs::path& path, const std::string& name, const std::stop_token& stop) {
  Binaries found;
  const auto add = [&](const std::string& binary_name, Binary& binary) {
    if (!binary.unread_code().empty() || binary.defines_any_code()) {
      Strings& names = is_made_by_nvidia(binary_name, binary) ? found.from_nvidia : found.own;
      names.push_back(binary_name);
    }
  };
  visit_binaries(path, name, DataSearch::if_no_other_code, add, stop);
  return found;
}

/// Removes the cubins from the `binaries` in one input, and adds to `result` whichever of them remain.
void strip_input(const Artifact& input, const Strings& binaries,
                 const std::vector<FatbinRange>& toolkit_fatbins, const fs::path& source, ForcedJit& result,
                 const std::stop_token& stop) {
  const fs::path path = source / input.path;
  const PrunedCopy copy({.path = path, .name = input.path, .origin = FileOrigin::found}, path.parent_path(),
                        PtxOnlyPolicy(toolkit_fatbins), stop);
  if (copy.report().is_changed) {
    copy.commit(path);
  }
  for (const PruneNote& note : copy.report().notes) {
    const bool is_embedded = note.kind == PruneNote::Kind::embedded_code;
    if (is_embedded && std::ranges::count(toolkit_fatbins, note.name, &FatbinRange::path) > 0) {
      result.warnings.push_back(
          formatted("JIT was not forced for the cubins that {} embeds as data, because they may come from a "
                    "toolkit library that it links",
                    note.name));
    } else if (is_embedded || note.kind == PruneNote::Kind::skipped_code) {
      result.variable_reason = describe_notes({note}).front();
    }
  }
  // Each `!` in a name stands for one package around the binary, and only a wheel can be rewritten.
  const std::ptrdiff_t reachable_depth =
      std::ranges::count(input.path, '!') + (input.path.ends_with(".whl") ? 1 : 0);
  for (const std::string& name : binaries) {
    if (std::ranges::count(name, '!') > reachable_depth) {
      result.variable_reason = name + " is in a package that cannot be rewritten";
    }
  }
}

}  // namespace

ForcedJit remove_own_cubins(const Assignment& assignment, const fs::path& source,
                            const std::stop_token& stop) {
  ForcedJit result;
  Strings from_nvidia;
  bool has_own_code = false;
  try {
    for (const Artifact& input : assignment.inputs) {
      Binaries binaries = find_binaries(source / input.path, input.path, stop);
      std::ranges::move(binaries.from_nvidia, std::back_inserter(from_nvidia));
      if (!binaries.own.empty()) {
        has_own_code = true;
        strip_input(input, binaries.own, toolkit_fatbins_in(input, assignment), source, result, stop);
      }
    }
  } catch (const InputError& error) {
    return {.variable_reason = error.what()};
  }
  if (!has_own_code) {
    return {.variable_reason = "the test's artifacts have no device code of their own"};
  }
  if (!from_nvidia.empty()) {
    result.warnings.push_back(
        "JIT was not forced for the artifacts that have the names of NVIDIA's libraries, such as " +
        from_nvidia.front());
  }
  return result.variable_reason ? ForcedJit{.variable_reason = result.variable_reason} : result;
}

}  // namespace gpumatrix::worker

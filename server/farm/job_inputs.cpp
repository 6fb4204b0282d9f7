#include "server/farm/job_inputs.hpp"

#include <map>

#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

/// An artifact, and the entry that it comes from.
struct Input {
  const Artifact* artifact = nullptr;
  const std::string* entry = nullptr;
};

using InputsByPath = std::map<std::string, Input>;

/// Returns the inputs that are in the way of a file at `path`: those at that path, above it and below it.
std::vector<Input> inputs_in_the_way(const InputsByPath& inputs, const std::string& path) {
  std::vector<Input> found;
  for (fs::path above = path; !above.empty(); above = above.parent_path()) {
    if (const auto file = inputs.find(above); file != inputs.end()) {
      found.push_back(file->second);
    }
  }
  const std::string folder = path + "/";
  for (auto below = inputs.lower_bound(folder); below != inputs.end() && below->first.starts_with(folder);
       ++below) {
    found.push_back(below->second);
  }
  return found;
}

}  // namespace

JobInputs merge_inputs(const std::string& entry, std::span<const BuildFiles> builds) {
  // Nearly every job has at most one input, whose artifacts are already sorted.
  if (builds.size() == 1) {
    return {.files = builds.front().artifacts, .toolkit_fatbins = builds.front().toolkit_fatbins};
  }
  JobInputs merged;
  InputsByPath inputs;
  for (const BuildFiles& build : builds) {
    for (const Artifact& artifact : build.artifacts) {
      for (const Input& other : inputs_in_the_way(inputs, artifact.path)) {
        const bool is_same_file =
            other.artifact->path == artifact.path && other.artifact->sha256 == artifact.sha256;
        if (!is_same_file && build.entry != entry && merged.conflict.empty()) {
          merged.conflict = formatted(
              "it needs both {} and {}, whose artifacts have different content at '{}'; give those artifacts "
              "different paths, or narrow 'needs'",
              *other.entry, build.entry, std::min(artifact.path, other.artifact->path));
        }
        std::erase_if(merged.toolkit_fatbins,
                      [&](const FatbinRange& range) { return range.is_in(other.artifact->path); });
        inputs.erase(other.artifact->path);
      }
      inputs[artifact.path] = {.artifact = &artifact, .entry = &build.entry};
    }
    std::ranges::copy(build.toolkit_fatbins, std::back_inserter(merged.toolkit_fatbins));
  }
  for (const auto& [path, input] : inputs) {
    merged.files.push_back(*input.artifact);
  }
  return merged;
}

}  // namespace gpumatrix::server

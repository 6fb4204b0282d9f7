#pragma once

#include <span>

#include "core/matrix/entry.hpp"
#include "core/matrix/finding.hpp"
#include "core/matrix/node.hpp"

namespace gpumatrix::server {

/// One item of the `projects` list in the server's config. A setting that is empty or zero imposes no limit.
struct ProjectSettings {
  /// A glob for the names of the projects that these settings apply to.
  std::string name;
  /// Whether the project can be read without a token. If this is unset, the server's flags decide.
  std::optional<bool> is_public;
  std::optional<int> max_priority;
  /// The project may use only the GPUs that one of these pools selects.
  std::vector<Pool> pools;
  /// Globs for the repositories that the project may fetch from, and post commit statuses to.
  Strings repositories;
  int max_gpus = 0;

  /// Returns the selectors of the pools that apply on a platform, or nothing if `pools` is empty.
  [[nodiscard]] std::optional<std::vector<GpuSelector>> allowed_gpus(Platform platform) const;
};

/// The settings of all projects.
struct Projects {
  std::vector<ProjectSettings> items;

  /// Returns the first item that matches the project's name, or settings without limits if none does.
  [[nodiscard]] const ProjectSettings& settings_of(const std::string& project) const;
  /// True if some item sets its visibility to public, or to private if `is_public` is false.
  [[nodiscard]] bool has_visibility(bool is_public) const;
};

/// Reads the config's `projects` list, which may refer to `named_pools`.
Projects read_projects(const Node& list, std::span<const Pool> named_pools, Findings& findings);

}  // namespace gpumatrix::server

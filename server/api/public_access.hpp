#pragma once

#include "server/projects/settings.hpp"
#include "server/store/runs.hpp"

namespace gpumatrix::server {

/// Decides what a request without a token may read. A project's own `visibility` overrides these flags.
struct PublicAccess {
  /// True to allow all read-only routes.
  bool reads = false;
  bool badges = false;

  [[nodiscard]] bool is_public(const ProjectSettings& project) const {
    return project.is_public.value_or(reads);
  }
  [[nodiscard]] bool shows_badge(const ProjectSettings& project) const {
    return project.is_public.value_or(reads || badges);
  }

  /// Returns a placeholder token, with the id 0, that reaches the public projects. Returns nothing if there
  /// is nothing to read without a token.
  [[nodiscard]] std::optional<Token> visitor(const Projects& projects, Runs& runs) const;
};

}  // namespace gpumatrix::server

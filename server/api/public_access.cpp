#include "server/api/public_access.hpp"

namespace gpumatrix::server {

std::optional<Token> PublicAccess::visitor(const Projects& projects, Runs& runs) const {
  Token token{TokenRequest{.role = Role::read}};
  if (!projects.has_visibility(!reads)) {
    // No project is an exception to the flag.
    return reads ? std::optional(token) : std::nullopt;
  }
  token.projects = runs.projects();
  std::erase_if(token.projects,
                [&](const std::string& name) { return !is_public(projects.settings_of(name)); });
  // A token that names no project would reach all of them.
  return token.is_limited() ? std::optional(token) : std::nullopt;
}

}  // namespace gpumatrix::server

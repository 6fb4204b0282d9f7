#pragma once

#include "core/text/format.hpp"
#include "server/farm/request_error.hpp"
#include "server/store/store.hpp"

// Checks for project tokens that depend on a request's body. server/api/scope.hpp checks its path.

namespace gpumatrix::server {

/// Throws RequestError unless the token may create runs and matrices in the project.
inline void require_project(const Token& token, const std::string& project) {
  if (!token.reaches(project)) {
    throw RequestError(RequestError::Kind::forbidden,
                       formatted("the matrix has the project '{}', but this token is limited to {}", project,
                                 join(token.projects, ", ")),
                       "change the matrix's 'project' key, or use another token");
  }
}

/// Throws RequestError if a revision of the stored matrix belongs to a project that the token does not reach.
inline void require_stored_matrix(const Token& token, const std::string& name, Tables& tables) {
  if (!tables.matrices.is_within(name, token.projects)) {
    throw RequestError(RequestError::Kind::not_found,
                       formatted("the stored matrix '{}' belongs to another project", name),
                       "choose another name");
  }
}

}  // namespace gpumatrix::server

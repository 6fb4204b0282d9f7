#pragma once

#include "server/api/call.hpp"

namespace gpumatrix::server {

/// Throws unless the route is open to project tokens, and what its path names is within the reach of the
/// caller's token. `pattern` is the route's pattern in the route table. This runs before any handler, and
/// does nothing for a token that reaches all projects.
void enforce_project_scope(std::string_view pattern, const Call& call);

}  // namespace gpumatrix::server

#pragma once

#include "server/api/call.hpp"

namespace gpumatrix::server {

/// Throws unless the call stays within what its token reaches: its projects, and for a change by an untrusted
/// token, untrusted runs. `pattern` is the route's path pattern. This runs before every handler, and denies
/// such tokens any route that it has no rule for.
void enforce_scope(std::string_view pattern, const Call& call);

}  // namespace gpumatrix::server

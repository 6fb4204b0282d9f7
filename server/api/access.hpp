#pragma once

#include "server/api/call.hpp"

namespace gpumatrix::server {

/// Returns the token from the request's Authorization header or from the dashboard's cookie. Throws unless
/// the token grants the role `needed`. If the server allows reading without a token, an anonymous reader gets
/// a placeholder token whose id is 0.
Token authorize(const net::Request& request, Role needed, const Services& services);

/// Throws the HTTP 401 error for an unknown, expired or revoked token.
[[noreturn]] void reject_token();

}  // namespace gpumatrix::server

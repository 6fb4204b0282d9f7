#pragma once

#include "server/api/call.hpp"

namespace gpumatrix::server {

/// The request's token, from its Authorization header or the dashboard's cookie. Throws unless that has the
/// role.
Token authorize(const net::Request& request, Role needed, const Services& services);

[[noreturn]] void refuse_token();

}  // namespace gpumatrix::server

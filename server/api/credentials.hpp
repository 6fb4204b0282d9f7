#pragma once

#include "net/http.hpp"

namespace gpumatrix::server {

/// The token that a request shows in each place; empty if it has none there.
std::string secret_in_header(const net::Request& request);
std::string secret_in_cookie(const net::Request& request);

/// Sets the dashboard's cookie, or clears it if `secret` is empty.
net::Response with_cookie(net::Response response, const net::Request& request, const std::string& secret);

}  // namespace gpumatrix::server

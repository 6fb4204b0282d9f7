#include "server/api/access.hpp"

#include "server/api/credentials.hpp"
#include "server/farm/request_error.hpp"

namespace gpumatrix::server {
namespace {

/// Guards against cross-site request forgery by requiring the X-Requested-With header. The cookie's SameSite
/// attribute is not enough, since it allows requests from another port or subdomain. A page on such an origin
/// cannot set a custom header without a CORS preflight, which this server never approves.
void require_same_origin(const net::Request& request) {
  const std::string site = net::value_of(request.headers, "sec-fetch-site");
  if (!request.headers.contains("x-requested-with") || (!site.empty() && site != "same-origin")) {
    throw RequestError(RequestError::Kind::forbidden,
                       "only the dashboard may make changes with cookie authentication",
                       "send the token in an Authorization header");
  }
}

/// True if a token with the role `held` may call a route that requires `needed`.
bool permits(Role held, Role needed) {
  return held == needed || held == Role::admin || (held == Role::submit && needed == Role::read);
}

}  // namespace

void reject_token() {
  throw net::HttpError(401, "the token is unknown, has expired or has been revoked");
}

Token authorize(const net::Request& request, Role needed, const Services& services) {
  const std::string header_secret = secret_in_header(request);
  const std::string secret = header_secret.empty() ? secret_in_cookie(request) : header_secret;
  const bool is_read_only = request.method == "GET" || request.method == "HEAD";
  const auto token = services.store.tokens.authenticate(secret);
  if (!token && header_secret.empty() && needed == Role::read && is_read_only) {
    if (auto visitor = services.public_access.visitor(services.farm.projects(), services.store.runs)) {
      return *std::move(visitor);
    }
  }
  if (secret.empty()) {
    throw net::HttpError(401, "this route needs the header 'Authorization: Bearer TOKEN'");
  }
  if (!token) {
    reject_token();
  }
  if (header_secret.empty() && !is_read_only) {
    require_same_origin(request);
  }
  if (!permits(token->role, needed)) {
    throw RequestError(RequestError::Kind::forbidden,
                       formatted("this route needs a token with the role '{}', not '{}'", name_of(needed),
                                 name_of(token->role)),
                       "create one with: gpumatrix token create --data DIR --role " + name_of(needed));
  }
  return *token;
}

}  // namespace gpumatrix::server

#include "server/api/access.hpp"

#include "server/api/credentials.hpp"
#include "server/farm/refusal.hpp"

namespace gpumatrix::server {
namespace {

/// SameSite lets through another port or subdomain. But a page from there can set a header of its own only if
/// the server allows that in a preflight, which this one never does.
void require_own_page(const net::Request& request) {
  const std::string site = net::value_of(request.headers, "sec-fetch-site");
  if (!request.headers.contains("x-requested-with") || (!site.empty() && site != "same-origin")) {
    throw Refusal(Refusal::Kind::forbidden, "a change by cookie must come from the dashboard itself",
                  "send the token in an Authorization header");
  }
}

bool permits(Role held, Role needed) {
  return held == needed || held == Role::admin || (held == Role::submit && needed == Role::read);
}

}  // namespace

void refuse_token() {
  throw net::HttpError(401, "the token is unknown, or has been revoked");
}

Token authorize(const net::Request& request, Role needed, const Services& services) {
  const std::string given = secret_in_header(request);
  const std::string secret = given.empty() ? secret_in_cookie(request) : given;
  const bool only_reads = request.method == "GET" || request.method == "HEAD";
  const auto token = services.store.tokens.authenticate(secret);
  if (!token && given.empty() && services.anyone.reads && needed == Role::read && only_reads) {
    return {.role = Role::read};
  }
  if (secret.empty()) {
    throw net::HttpError(401, "this route needs the header 'Authorization: Bearer TOKEN'");
  }
  if (!token) {
    refuse_token();
  }
  if (given.empty() && !only_reads) {
    require_own_page(request);
  }
  if (!permits(token->role, needed)) {
    throw Refusal(
        Refusal::Kind::forbidden,
        formatted("this takes a token with the role '{}', not '{}'", name_of(needed), name_of(token->role)),
        "make one with: gpumatrix token create --data DIR --role " + name_of(needed));
  }
  return *token;
}

}  // namespace gpumatrix::server

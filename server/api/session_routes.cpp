#include "server/api/credentials.hpp"
#include "server/api/routes.hpp"

namespace gpumatrix::server::routes {

net::Response get_session(const Call& call, Body /*body*/) {
  return json_response(SessionView{.role = name_of(call.token.role),
                                   .name = call.token.name,
                                   .signed_in = call.token.id != 0,
                                   .projects = call.token.projects,
                                   .untrusted = call.token.untrusted});
}

net::Response sign_in(const Call& call, Body body) {
  const std::string header_secret = secret_in_header(call.request);
  return with_cookie(get_session(call, body), call.request,
                     header_secret.empty() ? secret_in_cookie(call.request) : header_secret);
}

net::Response sign_out(const Call& call, Body /*body*/) {
  return with_cookie(no_content(), call.request, "");
}

}  // namespace gpumatrix::server::routes

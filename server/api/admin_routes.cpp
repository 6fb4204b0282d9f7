// The routes with which an admin manages tokens, and sees who changed what.

#include "server/api/routes.hpp"
#include "server/farm/request_error.hpp"
#include "server/farm/token_changes.hpp"

namespace gpumatrix::server::routes {

net::Response list_tokens(const Call& call, Body /*body*/) {
  std::vector<Token> tokens = call.store.tokens.list();
  std::erase_if(tokens, [before = call.before()](const Token& token) { return token.id >= before; });
  std::ranges::reverse(tokens);
  return page_response(call, std::move(tokens), &Token::id);
}

net::Response create_token(const Call& call, Body body) {
  const auto request = decode_json<TokenRequest>(body, UnknownFields::refuse);
  return json_response(server::create_token(call.store, request, call.token, call.farm.now()), 201);
}

net::Response revoke_token(const Call& call, Body /*body*/) {
  if (!server::revoke_token(call.store, call.id(), call.token, call.farm.now())) {
    throw RequestError(RequestError::Kind::not_found, formatted("there is no token {}", call.id()));
  }
  return no_content();
}

net::Response list_actions(const Call& call, Body /*body*/) {
  const ActionFilter filter{
      .project = call.text("project"), .actor = call.text("actor"), .subject = call.text("subject")};
  return page_response(call, call.store.actions.list(filter, call.before(), call.limit() + 1),
                       &ActionView::id);
}

}  // namespace gpumatrix::server::routes

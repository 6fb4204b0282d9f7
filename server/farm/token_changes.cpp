#include "server/farm/token_changes.hpp"

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "server/farm/labels.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_projects = 100;

void validate_token_request(const TokenRequest& request, Time now) {
  require_label("a token's name", request.name);
  if (request.untrusted && request.role != Role::submit) {
    throw InputError("only a token with the role 'submit' can be untrusted");
  }
  if (!request.projects.empty() && request.role != Role::submit && request.role != Role::read) {
    throw InputError(
        formatted("a token with the role '{}' cannot be limited to projects", name_of(request.role)),
        "use the role 'submit' or 'read'");
  }
  if (request.projects.size() > max_projects) {
    throw InputError(formatted("a token can be limited to at most {} projects", max_projects));
  }
  for (const std::string& project : request.projects) {
    if (!is_plain_name(project)) {
      throw InputError(formatted("'{}' is not a valid project name", printable(project)),
                       "give the value of the matrix's 'project' key, once for each project");
    }
  }
  if (request.expires_at && *request.expires_at <= now) {
    throw InputError("a token's expiry time must be in the future");
  }
}

}  // namespace

CreatedToken create_token(Tables& tables, const TokenRequest& request, const Token& actor, Time now) {
  validate_token_request(request, now);
  Transaction transaction(tables.database);
  CreatedToken token = tables.tokens.create(request, now);
  tables.actions.add(actor, ActionKind::create_token, formatted("token {}", token.id), "", now);
  transaction.commit();
  return token;
}

bool revoke_token(Tables& tables, TokenId id, const Token& actor, Time now) {
  Transaction transaction(tables.database);
  const std::optional<Token> token = tables.tokens.find(id);
  if (token && !token->revoked_at) {
    tables.tokens.revoke(id, now);
    tables.actions.add(actor, ActionKind::revoke_token, formatted("token {}", id), "", now);
  }
  transaction.commit();
  return token.has_value();
}

}  // namespace gpumatrix::server

#include "server/store/tokens.hpp"

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

/// The prefix lets people and secret scanners recognize a gpumatrix token.
constexpr std::string_view prefix = "gmx_";
constexpr std::size_t secret_bytes = 32;

/// How long a token may use a source that it has uploaded, but that no run has.
constexpr Duration upload_lifetime = std::chrono::hours(24);

constexpr std::string_view select_tokens =
    "SELECT role, name, projects, expires_at, untrusted, id, created_at, revoked_at FROM tokens ";
/// The SQL condition for a token that is valid at the time ?2.
constexpr std::string_view is_valid_now = "revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?2)";

Token read_token(Query& row) {
  return {TokenRequest{.role = row.enumerator<Role>(),
                       .name = row.text(),
                       .projects = decode_json<Strings>(row.text()),
                       .expires_at = row.nullable(&Query::time),
                       .untrusted = row.integer() != 0},
          row.integer(), row.time(), row.nullable(&Query::time)};
}

}  // namespace

CreatedToken Tokens::create(const TokenRequest& request, Time now) {
  const std::string secret = std::string(prefix) + random_hex(secret_bytes);
  const TokenId id = database_.insert(
      R"(INSERT INTO tokens (name, role, projects, expires_at, untrusted, created_at, sha256)
         VALUES (?, ?, ?, ?, ?, ?, ?))",
      request.name, request.role, encode_json(request.projects), request.expires_at,
      request.untrusted ? 1 : 0, now, Digest::of(secret).text());
  return {Token{request, id, now}, secret};
}

std::optional<Token> Tokens::authenticate(std::string_view secret) {
  return database_
      .query(formatted("{}WHERE sha256 = ?1 AND {}", select_tokens, is_valid_now), Digest::of(secret).text(),
             system_time())
      .first(read_token);
}

std::vector<Token> Tokens::list() {
  return database_.query(formatted("{}ORDER BY id", select_tokens)).all(read_token);
}

std::optional<Token> Tokens::find(TokenId id) {
  return database_.query(formatted("{}WHERE id = ?", select_tokens), id).first(read_token);
}

void Tokens::revoke(TokenId id, Time now) {
  database_.execute("UPDATE tokens SET revoked_at = ? WHERE id = ?", now, id);
  ++own_revocations_;
}

void Tokens::remove(TokenId id) {
  database_.execute("DELETE FROM tokens WHERE id = ?", id);
}

bool Tokens::is_valid(TokenId id) {
  // Id 0 stands for an anonymous visitor, who has no token to revoke.
  return id == 0 ||
         database_
             .query(formatted("SELECT 1 FROM tokens WHERE id = ?1 AND {}", is_valid_now), id, system_time())
             .next();
}

std::int64_t Tokens::data_version() {
  return database_.query("PRAGMA data_version").first(&Query::integer).value_or(0) + own_revocations_;
}

void Tokens::add_upload(const Token& token, const Digest& source, Time now) {
  Transaction transaction(database_);
  database_.execute("DELETE FROM source_uploads WHERE uploaded_at < ?", now - upload_lifetime);
  database_.execute("REPLACE INTO source_uploads (token_id, sha256, uploaded_at) VALUES (?, ?, ?)", token.id,
                    source.text(), now);
  transaction.commit();
}

bool Tokens::reaches_source(const Token& token, const Digest& source) {
  return !token.is_limited() || database_
                                    .query(R"(SELECT 1 FROM source_uploads WHERE token_id = ?1 AND sha256 = ?2
                       UNION ALL SELECT 1 FROM runs INDEXED BY runs_by_source
                       WHERE source_sha256 = ?2 AND project IN (SELECT value FROM json_each(?3)))",
                                           token.id, source.text(), encode_json(token.projects))
                                    .next();
}

}  // namespace gpumatrix::server

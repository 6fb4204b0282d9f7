#pragma once

#include "core/files/digest.hpp"
#include "core/protocol/access_messages.hpp"
#include "server/store/database.hpp"

namespace gpumatrix::server {

/// Stores API tokens. Only the SHA-256 of each token's secret is stored. A slow password hash is not needed,
/// because a secret is 256 random bits.
class Tokens {
public:
  explicit Tokens(Database& database) : database_(database) {}

  /// Creates a token. The caller must have validated the request.
  CreatedToken create(const TokenRequest& request, Time now);
  /// Creates a token that has no limits, and returns its secret.
  std::string create(Role role, const std::string& name, Time now) {
    return create({.role = role, .name = name}, now).secret;
  }
  /// Returns the token that has this secret, or nullopt if the token is unknown, revoked or expired.
  std::optional<Token> authenticate(std::string_view secret);
  std::vector<Token> list();
  std::optional<Token> find(TokenId id);
  void revoke(TokenId id, Time now);
  /// Deletes a token. Use this only for the token of a worker launched on Slurm or Kubernetes. Other tokens
  /// must be revoked instead, because a run refers to the token that submitted it.
  void remove(TokenId id);
  /// True unless the token has been revoked or deleted, or has expired.
  bool is_valid(TokenId id);
  /// Returns a number that changes whenever a token is revoked, also by another process such as `gpumatrix
  /// token`. It may change at other times too.
  std::int64_t data_version();

  /// Records that a project token has uploaded a source, which proves that its holder has the content.
  void add_upload(const Token& token, const Digest& source, Time now);
  /// True if the token may know of this source and build it. A project token may only if it has uploaded the
  /// source, or if a run of its projects has it. Knowing the hash is not enough.
  bool reaches_source(const Token& token, const Digest& source);

private:
  Database& database_;
  /// SQLite's data version does not count the writes of this connection.
  std::int64_t own_revocations_ = 0;
};

}  // namespace gpumatrix::server

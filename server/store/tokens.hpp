#pragma once

#include <vector>

#include "server/store/database.hpp"

namespace gpumatrix::server {

enum class Role : std::uint8_t { admin, submit, read, worker };
BOOST_DESCRIBE_ENUM(Role, admin, submit, read, worker)

using TokenId = std::int64_t;

struct Token {
  TokenId id = 0;
  std::string name;
  Role role = Role::read;
  Time created_at;
  std::optional<Time> revoked_at;
};

/// Only a token's hash is stored. A token is 256 random bits, so a fast hash is enough.
class Tokens {
public:
  explicit Tokens(Database& database) : database_(database) {}

  /// Returns the secret, which cannot be had again.
  std::string create(Role role, const std::string& name, Time now);
  /// Nothing if the token is unknown or revoked.
  std::optional<Token> authenticate(std::string_view secret);
  std::vector<Token> list();
  /// False if there is no such token.
  bool revoke(TokenId id, Time now);
  /// For a launch's token, which no run can refer to.
  void remove(TokenId id);
  /// A token that has been removed counts as revoked.
  bool is_revoked(TokenId id);
  /// Changes when another process has written to the database, as `gpumatrix token` does.
  std::int64_t outside_version();

private:
  Database& database_;
};

}  // namespace gpumatrix::server

#pragma once

#include "core/protocol/client_messages.hpp"

// Messages about tokens, and about what was done with them. Each member's name is also the name of its JSON
// field.

namespace gpumatrix {

/// Determines which API routes a token may call.
enum class Role : std::uint8_t { admin, submit, read, worker };
BOOST_DESCRIBE_ENUM(Role, admin, submit, read, worker)

using TokenId = std::int64_t;

/// The settings of a new token.
struct TokenRequest {
  Role role = Role::read;
  std::string name;
  /// The only projects that the token can see and change. Empty means all projects.
  Strings projects;
  std::optional<Time> expires_at;
  /// True if the token can only submit, cancel and retry untrusted runs; see RunSummary::untrusted.
  bool untrusted = false;
};

/// An API token, without its secret.
struct Token : TokenRequest {
  TokenId id = 0;
  Time created_at;
  std::optional<Time> revoked_at;

  [[nodiscard]] bool is_limited() const { return !projects.empty(); }
  [[nodiscard]] bool reaches(const std::string& project) const {
    return !is_limited() || contains(projects, project);
  }
  /// Returns the name by which records refer to the token.
  [[nodiscard]] std::string label() const { return name.empty() ? "token " + std::to_string(id) : name; }
};

/// A token that has just been created. Its secret cannot be retrieved later.
struct CreatedToken : Token {
  std::string secret;
};

enum class ActionKind : std::uint8_t {
  submit,
  cancel,
  retry,
  release,
  withdraw_release,
  save_matrix,
  drain,
  resume,
  create_token,
  revoke_token
};
BOOST_DESCRIBE_ENUM(ActionKind, submit, cancel, retry, release, withdraw_release, save_matrix, drain, resume,
                    create_token, revoke_token)

/// A record of one change that someone made.
struct ActionView {
  std::int64_t id = 0;
  Time time;
  /// The token that made the change, and its label. Both are empty for `gpumatrix token`, which needs none.
  std::optional<TokenId> token;
  std::string actor;
  ActionKind kind = ActionKind::submit;
  /// What was changed, such as "run 7" or "worker box".
  std::string subject;
  /// Empty if the subject belongs to no project.
  std::string project;
};

}  // namespace gpumatrix

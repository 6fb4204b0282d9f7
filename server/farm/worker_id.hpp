#pragma once

#include "core/text/format.hpp"
#include "server/scheduler/decisions.hpp"
#include "server/store/tokens.hpp"

namespace gpumatrix::server {

/// What a worker shows with each call. Its id holds both, as `TOKEN.SESSION~KEY`, so nothing else needs to be
/// stored to tell whose an attempt is.
class WorkerProof {
public:
  /// `key` is empty for a worker that sends none. Ids are public, so only a hash of it goes into one.
  WorkerProof(TokenId token, const std::string& key)
      : token_(token), suffix_(key.empty() ? "" : "~" + Digest::of(key).text().substr(0, hash_digits)) {}

  /// `session` must be a plain name.
  [[nodiscard]] WorkerId id_of(const std::string& session) const {
    return formatted("{}.{}{}", token_, session, suffix_);
  }

  [[nodiscard]] bool owns(const WorkerId& id) const {
    return token_of(id) == token_ && id.substr(std::min(id.find('~'), id.size())) == suffix_;
  }

  static TokenId token_of(const WorkerId& id) {
    return parse_natural(id.substr(0, id.find('.'))).value_or(0);
  }

private:
  static constexpr std::size_t hash_digits = 20;

  TokenId token_;
  std::string suffix_;
};

}  // namespace gpumatrix::server

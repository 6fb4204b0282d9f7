#pragma once

#include <optional>
#include <vector>

#include "core/matrix/finding.hpp"

namespace gpumatrix::server {

/// A well-formed request that the server will not carry out.
class Refusal : public InputError {
public:
  enum class Kind : std::uint8_t { forbidden, not_found, conflict, gone, invalid };

  Refusal(Kind kind, const std::string& cause, std::string fix = {}, std::vector<Finding> findings = {})
      : InputError(cause, std::move(fix)), kind_(kind), findings_(std::move(findings)) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

private:
  Kind kind_;
  std::vector<Finding> findings_;
};

/// The value, or a refusal: "there is no <what>".
template <class Value>
Value found(std::optional<Value> value, const std::string& what) {
  if (!value) {
    throw Refusal(Refusal::Kind::not_found, "there is no " + what);
  }
  return *std::move(value);
}

}  // namespace gpumatrix::server

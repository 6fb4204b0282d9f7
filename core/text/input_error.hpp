#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace gpumatrix {

/// What someone gave us cannot be used. It becomes exit code 2, HTTP 400, or a finding in a matrix file.
class InputError : public std::runtime_error {
public:
  explicit InputError(const std::string& cause, std::string fix = {})
      : std::runtime_error(cause), fix_(std::move(fix)) {}

  /// The way out, or empty where the cause says it all.
  [[nodiscard]] const std::string& fix() const { return fix_; }

private:
  std::string fix_;
};

}  // namespace gpumatrix

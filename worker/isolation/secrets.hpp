#pragma once

#include <map>

#include "core/text/strings.hpp"

namespace gpumatrix::worker {

/// Names to values.
using Secrets = std::map<std::string, std::string>;

/// Replaces secrets in a stream by `***`, wherever its pieces happen to be cut.
class Masker {
public:
  /// The lines of a value count one by one too, since tools indent them and change their endings.
  explicit Masker(const Strings& values);

  /// What can be let through now. Bytes that may be the start of a secret are held back.
  std::string pass(std::string_view bytes);
  /// The rest, at the end of the stream.
  std::string finish();

  /// A text that is whole in itself.
  [[nodiscard]] std::string mask(std::string_view text) const;

private:
  std::string release(std::size_t count);

  Strings values_;
  std::string held_;
  /// So much of the start of `held_` belongs to a secret that has had its mask.
  std::size_t masked_ = 0;
};

}  // namespace gpumatrix::worker

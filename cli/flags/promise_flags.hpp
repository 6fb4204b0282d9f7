#pragma once

#include "cli/support/command.hpp"
#include "core/cuda/promise.hpp"

namespace gpumatrix::cli {

/// How `audit` and `prune` are told where a file must run.
struct PromiseFlags {
  Strings gpus;
  std::string driver;
  bool future = false;

  void declare(Command& command);
  /// On x86_64, a generation leaves out its Arm-only chips. Throws InputError.
  [[nodiscard]] Promise promise(Platform platform) const;
};

}  // namespace gpumatrix::cli

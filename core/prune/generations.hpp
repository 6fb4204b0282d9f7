#pragma once

#include "core/cuda/promise.hpp"

namespace gpumatrix {

/// The part of a promise that concerns one GPU generation.
struct GenerationPromise {
  /// The generation, such as "hopper". A chip that is in no generation has a label such as "sm87". The label
  /// is valid in a file name and in a Python version.
  std::string label;
  Promise promise;
};

/// Splits a promise by GPU generation, oldest first. Future GPUs go with the newest generation, or have the
/// label "future" if the promise names no GPU.
std::vector<GenerationPromise> split_by_generation(const Promise& promise);

}  // namespace gpumatrix

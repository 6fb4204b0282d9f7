#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/cuda/arch.hpp"

namespace gpumatrix {

/// One item of an arch list: a word still to be looked up, or the targets of an nvcc flag.
struct ArchWord {
  std::string name;
  Targets targets;
};

/// Splits a lower-case arch list into items, reading `-gencode`, `-arch` and `-code` with nvcc's meaning.
/// Throws InputError.
std::vector<ArchWord> read_arch_words(std::string_view text);

}  // namespace gpumatrix

#pragma once

#include <string>
#include <string_view>

#include "core/text/strings.hpp"

namespace gpumatrix {

/// The fix for an unknown word: "did you mean 'archs'?" if one of `known` is close, else a list of them.
std::string suggest(std::string_view word, const Strings& known);

}  // namespace gpumatrix

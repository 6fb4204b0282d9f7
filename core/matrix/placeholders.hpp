#pragma once

#include <string>
#include <string_view>

#include "core/matrix/axes.hpp"

namespace gpumatrix {

/// Fills in `${cuda}`, `${platform}`, `${compiler}` and vars. `$${` is a literal `${`.
/// Throws InputError for a name that `axes` lacks.
std::string fill_placeholders(std::string_view text, const Axes& axes);

}  // namespace gpumatrix

#pragma once

#include <fmt/core.h>

#include <string>

namespace gpumatrix {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, with fmt's implementation compiled once instead of in every file: distributions ship no
/// static fmt, and the header-only one costs seconds a file.
template <class... Args>
std::string formatted(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

}  // namespace gpumatrix

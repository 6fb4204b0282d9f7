#pragma once

#include <cstdint>
#include <string_view>

#include "core/text/format.hpp"

/// The daemons' own log, on stderr. It wraps spdlog so that one file compiles it.
namespace gpumatrix::log {

enum class Level : std::uint8_t { debug, info, warning, error };

void set_level(Level level);
void write(Level level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  write(Level::debug, formatted(pattern, arguments...));
}

template <class... Args>
void info(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  write(Level::info, formatted(pattern, arguments...));
}

template <class... Args>
void warning(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  write(Level::warning, formatted(pattern, arguments...));
}

template <class... Args>
void error(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  write(Level::error, formatted(pattern, arguments...));
}

}  // namespace gpumatrix::log

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpumatrix {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

Time system_time();

/// "90s", "30m", "1h30m", "1.5h", "2d". A bare number is refused: other CI systems disagree on its unit.
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);

/// "40G", "512 MB" and "1.5GiB": K, M, G and T are powers of 1000, KiB to TiB powers of 1024.
std::optional<std::int64_t> parse_size(std::string_view text);
std::string format_size(std::int64_t bytes);

/// RFC 3339 in UTC, to the millisecond.
std::string format_time(Time time);
std::optional<Time> parse_time(const std::string& text);

}  // namespace gpumatrix

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpumatrix {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

/// Returns the current wall-clock time.
Time system_time();

/// Parses a duration such as "90s", "30m", "1h30m", "1.5h" or "2d". A bare number is rejected, because other
/// CI systems disagree on its unit.
std::optional<Duration> parse_duration(std::string_view text);
/// Returns a text such as "1.5s", "45s", "2m05s" or "1h30m".
std::string format_duration(Duration duration);

/// Parses a size such as "40G", "512 MB" or "1.5GiB" into bytes. K, M, G and T are powers of 1000, and KiB to
/// TiB are powers of 1024.
std::optional<std::int64_t> parse_size(std::string_view text);
/// Returns a text such as "512 B" or "8.9 kB", in powers of 1000.
std::string format_size(std::int64_t bytes);

/// Formats a time as RFC 3339 in UTC, with milliseconds.
std::string format_time(Time time);
/// Parses an RFC 3339 time, such as one that format_time() writes.
std::optional<Time> parse_time(const std::string& text);

}  // namespace gpumatrix

#include "core/text/units.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <span>

#include "core/text/format.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {
namespace {

struct Unit {
  std::string_view spellings;
  double factor;
};

constexpr std::array time_units{
    Unit{"ms", 1},
    Unit{"s sec secs second seconds", 1e3},
    Unit{"m min mins minute minutes", 60e3},
    Unit{"h hr hrs hour hours", 3600e3},
    Unit{"d day days", 86400e3},
};

constexpr std::array size_units{
    Unit{"b", 1},           Unit{"k kb", 1e3},      Unit{"m mb", 1e6},
    Unit{"g gb", 1e9},      Unit{"t tb", 1e12},     Unit{"ki kib", 0x1p10},
    Unit{"mi mib", 0x1p20}, Unit{"gi gib", 0x1p30}, Unit{"ti tib", 0x1p40},
};

/// Well within what a clock of nanoseconds can add.
constexpr double max_duration_ms = 100 * 366 * 86400e3;
constexpr double max_size_bytes = 1e18;

/// Takes a number and its unit from the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
  const auto number = text.substr(0, text.find_first_not_of("0123456789."));
  double value = 0;
  const auto [stop, error] = std::from_chars(number.begin(), number.end(), value);
  if (error != std::errc{} || stop != number.end()) {
    return std::nullopt;
  }
  text = trim(text.substr(number.size()));
  const std::string name = lower(text.substr(0, text.find_first_of("0123456789. ")));
  text = trim(text.substr(name.size()));
  for (const Unit& unit : units) {
    if (contains(split(unit.spellings, " "), name)) {
      return value * unit.factor;
    }
  }
  return std::nullopt;
}

}  // namespace

Time system_time() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

std::optional<Duration> parse_duration(std::string_view text) {
  double total_ms = 0;
  for (text = trim(text); !text.empty();) {
    const auto part = take_quantity(text, time_units);
    if (!part) {
      return std::nullopt;
    }
    total_ms += *part;
  }
  if (total_ms < 1 || total_ms > max_duration_ms) {
    return std::nullopt;
  }
  return Duration(std::llround(total_ms));
}

std::string format_duration(Duration duration) {
  const auto ms = duration.count();
  if (ms < 10'000 && ms % 1000 != 0) {
    return formatted("{:.1f}s", static_cast<double>(ms) / 1000);
  }
  const auto seconds = (ms + 500) / 1000;
  if (seconds < 60) {
    return formatted("{}s", seconds);
  }
  const bool hours = seconds >= 3600;
  const auto small = hours ? seconds / 60 : seconds;
  const std::string large = formatted("{}{}", small / 60, hours ? 'h' : 'm');
  return small % 60 == 0 ? large : formatted("{}{:02}{}", large, small % 60, hours ? 'm' : 's');
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  text = trim(text);
  const auto bytes = take_quantity(text, size_units);
  if (!bytes || !text.empty() || *bytes > max_size_bytes) {
    return std::nullopt;
  }
  return std::llround(*bytes);
}

std::string format_size(std::int64_t bytes) {
  if (bytes < 1000) {
    return formatted("{} B", bytes);
  }
  auto value = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGTPE";
  while (value >= 999.95) {
    value /= 1000;
    prefixes.remove_prefix(1);
  }
  return formatted("{:.1f} {}B", value, prefixes.front());
}

std::string format_time(Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t since_epoch = seconds.time_since_epoch().count();
  std::tm utc{};
  ::gmtime_r(&since_epoch, &utc);
  return formatted("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1,
                   utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, (time - seconds).count());
}

std::optional<Time> parse_time(const std::string& text) {
  std::tm utc{};
  const char* end = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &utc);
  std::string_view fraction = end == nullptr ? "" : end;
  const auto ms =
      consume_suffix(fraction, "Z") && fraction.size() == 3 ? parse_natural(fraction) : std::nullopt;
  if (!ms) {
    return std::nullopt;
  }
  return Time(std::chrono::seconds(::timegm(&utc)) + Duration(*ms));
}

}  // namespace gpumatrix

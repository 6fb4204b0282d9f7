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

/// A unit's accepted spellings, separated by spaces, and its value in milliseconds or bytes.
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

/// The longest accepted duration, about 100 years. It can be added to a nanosecond clock without overflow.
constexpr double max_duration_ms = 100 * 366 * 86400e3;
constexpr double max_size_bytes = 1e18;

/// Consumes a number and its unit from the front of `text`, and returns the value in milliseconds or bytes.
std::optional<double> consume_quantity(std::string_view& text, std::span<const Unit> units) {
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

/// Formats `count` seconds as minutes and seconds, or `count` minutes as hours and minutes. For example, 125
/// seconds is "2m05s", and 120 is "2m".
std::string format_two_units(std::int64_t count, char major_unit, char minor_unit) {
  if (count % 60 == 0) {
    return formatted("{}{}", count / 60, major_unit);
  }
  return formatted("{}{}{:02}{}", count / 60, major_unit, count % 60, minor_unit);
}

}  // namespace

Time system_time() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

std::optional<Duration> parse_duration(std::string_view text) {
  double total_ms = 0;
  text = trim(text);
  while (!text.empty()) {
    const auto part = consume_quantity(text, time_units);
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
  if (seconds < 3600) {
    return format_two_units(seconds, 'm', 's');
  }
  return format_two_units(seconds / 60, 'h', 'm');
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  text = trim(text);
  const auto bytes = consume_quantity(text, size_units);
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
  // API clients send other forms of RFC 3339 too, in which the fraction has any length and the zone is an
  // offset.
  std::tm fields{};
  const char* end = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (end == nullptr) {
    return std::nullopt;
  }
  std::string_view rest = end;
  std::string fraction;
  if (consume_prefix(rest, ".")) {
    fraction = rest.substr(0, rest.find_first_not_of("0123456789"));
    rest.remove_prefix(fraction.size());
  }
  fraction.resize(3, '0');
  const std::string zone(rest);
  end = ::strptime(zone.c_str(), "%z", &fields);
  if (end == nullptr || *end != '\0') {
    return std::nullopt;
  }
  // timegm() ignores the offset, and then clears it.
  const std::chrono::seconds offset(fields.tm_gmtoff);
  return Time(std::chrono::seconds(::timegm(&fields)) - offset +
              Duration(parse_natural(fraction).value_or(0)));
}

}  // namespace gpumatrix

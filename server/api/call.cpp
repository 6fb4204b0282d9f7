#include "server/api/call.hpp"

#include <limits>

#include "server/farm/request_error.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::int64_t default_page_size = 50;
constexpr std::int64_t max_page_size = 1000;
/// These constants limit the size of the response header that lists ignored query parameters. Proxies reject
/// a response whose headers exceed a few kilobytes.
constexpr std::size_t max_named_parameters = 10;
constexpr std::size_t max_parameter_name_bytes = 40;

/// Parses a non-negative integer, or throws InputError. `what` names the value in the error message.
std::int64_t require_natural(const std::string& text, std::string_view what) {
  if (const auto number = parse_natural(text)) {
    return *number;
  }
  throw InputError(formatted("{} must be a whole number, not '{}'", what, text));
}

Digest require_digest(const std::string& text) {
  if (const auto digest = Digest::parse(text)) {
    return *digest;
  }
  throw InputError(formatted("'{}' is not a SHA-256 hash", text), "give 64 lower-case hex digits");
}

}  // namespace

std::int64_t Call::id() const {
  return require_natural(arguments.front(), "the id");
}

std::int64_t Call::last_id() const {
  return require_natural(arguments.back(), "the id");
}

Digest Call::digest() const {
  return require_digest(arguments.back());
}

std::string Call::text(std::string_view parameter) const {
  known_parameters.emplace(parameter);
  return net::value_of(request.query, parameter);
}

std::string Call::ignored_parameters() const {
  Strings names;
  for (const auto& [name, value] : request.query) {
    if (!name.empty() && !known_parameters.contains(name) && names.size() < max_named_parameters) {
      names.push_back(net::encode_segment(name.substr(0, max_parameter_name_bytes)));
    }
  }
  return join(names, ", ");
}

std::optional<std::int64_t> Call::number(std::string_view parameter) const {
  const std::string value = text(parameter);
  return value.empty() ? std::nullopt : std::optional(require_natural(value, formatted("'{}'", parameter)));
}

std::optional<Digest> Call::hash(std::string_view parameter) const {
  const std::string value = lower(text(parameter));
  return value.empty() ? std::nullopt : std::optional(require_digest(value));
}

bool Call::flag(std::string_view parameter) const {
  const std::string value = text(parameter);
  if (!contains(Strings{"", "1", "true", "0", "false"}, value)) {
    throw InputError(formatted("'{}' must be true or false, not '{}'", parameter, value));
  }
  return request.query.contains(parameter) && value != "0" && value != "false";
}

std::int64_t Call::limit() const {
  const std::int64_t limit = number("limit").value_or(default_page_size);
  if (limit < 1 || limit > max_page_size) {
    throw InputError(formatted("'limit' must be from 1 to {}", max_page_size));
  }
  return limit;
}

std::int64_t Call::before() const {
  return number("cursor").value_or(std::numeric_limits<std::int64_t>::max());
}

RunSummary find_run(const Call& call) {
  return require_found(call.store.runs.find(call.id()), formatted("run {}", call.id()));
}

JobRecord find_job(const Call& call) {
  return require_found(call.store.jobs.find(call.id()), formatted("job {}", call.id()));
}

}  // namespace gpumatrix::server

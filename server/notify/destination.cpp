#include "server/notify/destination.hpp"

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "core/text/glob.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_secret_bytes = 16'000;

Destination read_destination(const Node& map, const fs::path& folder, Findings& findings) {
  using Kind = Destination::Kind;
  require_map(map, "a destination");
  const std::vector<std::pair<const char*, Kind>> kinds{
      {"github", Kind::github}, {"gitlab", Kind::gitlab}, {"webhook", Kind::webhook}};
  const auto is_given = [&](const auto& kind) { return map.find(kind.first) != nullptr; };
  if (std::ranges::count_if(kinds, is_given) != 1) {
    throw InvalidValue(map.line,
                       "a 'notify' destination needs exactly one of 'github', 'gitlab' and 'webhook'",
                       "for example, write 'webhook: https://example.com/hook'", "missing_key");
  }
  const auto [url_key, kind] = *std::ranges::find_if(kinds, is_given);
  const bool is_webhook = kind == Kind::webhook;
  Destination destination{.kind = kind,
                          .endpoint = parse_at(*map.find(url_key), net::parse_endpoint),
                          .globs = is_webhook ? Strings{"*"} : Strings()};
  net::Address& server = destination.endpoint.server;
  destination.name = server.host;
  const char* secret_key = is_webhook ? "secret_file" : "token_file";
  const char* globs_key = is_webhook ? "projects" : "repositories";
  bool allow_plain_http = false;
  read_fields(map, "a destination",
              {{url_key, nullptr},
               {"name", [&](const Node& value) { destination.name = as_name(value); }},
               {secret_key, [&](const Node& value) { destination.secret_file = folder / as_text(value); }},
               {globs_key, [&](const Node& value) { destination.globs = as_texts(value); }},
               {"ca_file", [&](const Node& value) { server.ca_file = folder / as_text(value); }},
               {"allow_plain_http", [&](const Node& value) { allow_plain_http = as_bool(value); }}},
              findings);
  if (destination.secret_file.empty() || destination.globs.empty()) {
    const char* missing_key = destination.globs.empty() ? globs_key : secret_key;
    const bool lacks_repositories = destination.globs.empty() && !is_webhook;
    throw InvalidValue(
        map.line, formatted("this 'notify' destination has no '{}'", missing_key),
        lacks_repositories ? "list the repositories that the token is for, such as [github.com/acme/*]" : "",
        "missing_key");
  }
  if (!is_webhook && !server.tls && !server.is_loopback() && !allow_plain_http) {
    throw InvalidValue(map.line, "this destination's token would cross the network unencrypted",
                       "use an https:// URL, or set 'allow_plain_http: true'");
  }
  if (!is_webhook) {
    // Remove trailing slashes, since an API path is appended to the target.
    std::string& target = destination.endpoint.target;
    target.erase(target.find_last_not_of('/') + 1);
  }
  return destination;
}

}  // namespace

bool Destination::matches(const std::string& repository_or_project) const {
  // Unlike in a project's `repositories`, a wildcard may span the host and the path. That is safe, because a
  // message goes to this destination's endpoint, whichever host the repository has.
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return glob_matches(lower(glob), lower(repository_or_project));
  });
}

std::string Destination::secret() const {
  std::string text(trim(read_file(secret_file, max_secret_bytes)));
  if (text.empty() || text.contains('\n') || printable(text) != text) {
    throw InputError(formatted(
        "{} must contain the token or signing key for the 'notify' destination {}, as one non-empty line",
        secret_file.string(), name));
  }
  return text;
}

std::vector<Destination> read_destinations(const Node& list, const fs::path& folder, Findings& findings) {
  std::vector<Destination> destinations;
  for (const Node* item : items_of(list)) {
    findings.catch_errors(item->line, [&] {
      Destination destination = read_destination(*item, folder, findings);
      if (std::ranges::count(destinations, destination.name, &Destination::name) > 0) {
        throw InvalidValue(item->line,
                           formatted("two 'notify' destinations are called '{}'", destination.name),
                           "give each destination a different 'name'");
      }
      destinations.push_back(std::move(destination));
    });
  }
  return destinations;
}

}  // namespace gpumatrix::server

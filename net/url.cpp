#include "net/url.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url_view.hpp>

#include "core/text/format.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix::net {
namespace {

namespace urls = boost::urls;

constexpr std::uint16_t http_port = 80;

}  // namespace

std::string Address::authority() const {
  return host.contains(':') ? formatted("[{}]:{}", host, port) : formatted("{}:{}", host, port);
}

Address parse_address(std::string_view text) {
  const bool has_scheme = text.contains("://");
  const std::string whole = (has_scheme ? "" : "http://") + std::string(trim(text));
  const auto url = urls::parse_uri(whole);
  if (url && url->scheme_id() == urls::scheme::https) {
    throw InputError(formatted("cannot use '{}': gpumatrix speaks plain HTTP only", text),
                     "reach the server through an SSH tunnel or a VPN");
  }
  const bool port_is_valid =
      url && (url->has_port() ? url->port_number() != 0 || url->port() == "0" : has_scheme);
  if (!port_is_valid || url->scheme_id() != urls::scheme::http || url->encoded_host().empty()) {
    throw InputError(formatted("'{}' is not an address", text), "write it as http://HOST:PORT or HOST:PORT");
  }
  std::string prefix(url->encoded_path().data(), url->encoded_path().size());
  prefix.erase(prefix.find_last_not_of('/') + 1);
  return {.host = url->host_address(),
          .port = url->has_port() ? url->port_number() : http_port,
          .prefix = prefix};
}

void parse_target(std::string_view target, Request& request) {
  const auto url = urls::parse_origin_form(target);
  if (!url) {
    throw HttpError(400, "the path or query is not validly encoded");
  }
  for (const std::string& segment : url->segments()) {
    if (!segment.empty()) {
      request.path.push_back(segment);
    }
  }
  for (const auto& parameter : url->params()) {
    request.query[parameter.key] = parameter.value;
  }
}

std::string encode_path(std::string_view path) {
  return urls::encode(path, urls::unreserved_chars + urls::grammar::lut_chars('/'));
}

}  // namespace gpumatrix::net

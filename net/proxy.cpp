#include "net/proxy.hpp"

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix::net {
namespace {

/// Returns the value of a variable, or else that of its upper-case form. Blank values count as unset.
std::string find_variable(const Environment& environment, const std::string& name) {
  for (const std::string& spelling : {name, upper(name)}) {
    if (const auto found = environment.find(spelling);
        found != environment.end() && !trim(found->second).empty()) {
      return std::string(trim(found->second));
    }
  }
  return {};
}

/// True if an item of `no_proxy` matches the server. The item `*` matches every server. Any other item is a
/// host with an optional port, and matches that host and its subdomains.
bool is_exempt(const Address& server, std::string_view item) {
  if (item == "*") {
    return true;
  }
  consume_prefix(item, "*");
  consume_prefix(item, ".");
  const auto matches = [&](const std::string& host) {
    return host == item || host.ends_with(formatted(".{}", item));
  };
  return matches(lower(server.host)) || matches(lower(server.authority()));
}

}  // namespace

std::optional<Proxy> proxy_for(const Address& server, const Environment& environment) {
  const std::string name = server.tls ? "https_proxy" : "http_proxy";
  const std::string value = find_variable(environment, name);
  const Strings exemptions = split(lower(find_variable(environment, "no_proxy")), ", ");
  if (value.empty() || server.is_loopback() ||
      std::ranges::any_of(exemptions, [&](const std::string& item) { return is_exempt(server, item); })) {
    return std::nullopt;
  }
  const std::string whole = value.contains("://") ? value : "http://" + value;
  const auto url = boost::urls::parse_uri(whole);
  if (!url || url->scheme_id() != boost::urls::scheme::http || url->encoded_host().empty()) {
    // The message does not include the value, since it may contain a password.
    throw InputError(formatted("{} does not name a plain HTTP proxy", name),
                     "write it as http://[USER:PASSWORD@]HOST:PORT");
  }
  Proxy proxy{.address = parse_address(whole)};
  proxy.address.prefix.clear();
  if (url->has_userinfo()) {
    proxy.authorization = "Basic " + encode_base64(url->user() + ":" + url->password());
  }
  return proxy;
}

}  // namespace gpumatrix::net

#include "core/protocol/repository.hpp"

#include <filesystem>

#include "core/text/glob.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {
namespace {

constexpr std::size_t max_name_bytes = 255;

bool is_path_segment(const std::string& text) {
  // is_plain_name() rejects a leading dot, but `.github` is a valid repository name, so prepend a letter.
  return is_plain_name("x" + text) && text != "." && text != "..";
}

}  // namespace

std::optional<std::string> repository_name(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string_view::npos;
  url.remove_prefix(has_scheme ? scheme_end + 3 : 0);
  url.remove_prefix(url.substr(0, url.find('/')).rfind('@') + 1);
  const std::string host = lower(url.substr(0, url.find_first_of(":/")));
  // In a URL with a scheme, a colon starts the port. In the scp-like form (host:path), it starts the path.
  url.remove_prefix(std::min(has_scheme ? url.find('/') : host.size() + 1, url.size()));
  consume_suffix(url, "/");
  consume_suffix(url, ".git");
  const Strings path = split(url, "/");
  std::string name = host + "/" + join(path, "/");
  if (!is_plain_name(host) || path.empty() || !std::ranges::all_of(path, is_path_segment) ||
      name.size() > max_name_bytes) {
    return std::nullopt;
  }
  return name;
}

std::string without_credentials(const std::string& url) {
  if (!lower(url).starts_with("http://") && !lower(url).starts_with("https://")) {
    return url;
  }
  const std::size_t start = url.find("//") + 2;
  const std::size_t at = url.substr(0, url.find('/', start)).rfind('@');
  return at == std::string::npos ? url : url.substr(0, start) + url.substr(at + 1);
}

bool is_listed_repository(const Strings& globs, const std::string& name) {
  const auto host_of = [](const std::string& text) { return lower(text.substr(0, text.find('/'))); };
  // The hosts are also compared alone, or a wildcard in the glob's host could match a part of the path.
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return glob_matches(host_of(glob), host_of(name)) && glob_matches(lower(glob), lower(name));
  });
}

bool is_listed_git_url(const Strings& globs, const std::string& url) {
  if (url.starts_with('/')) {
    return std::filesystem::path(url).lexically_normal().string() == url &&
           std::ranges::any_of(globs, [&](const std::string& glob) { return glob_matches(glob, url); });
  }
  const std::size_t colon = url.find(':');
  if (colon >= url.find('/') || url.contains("::") || url.find_first_of("#?[\\") != std::string::npos) {
    return false;
  }
  const std::string scheme = url.substr(0, colon);
  const bool has_scheme = url.substr(colon).starts_with("://");
  // In the form `user@host:path`, git ends the host at the first colon, even if an '@' follows. In other URLs
  // than HTTP ones, it decodes '%' before it looks for the host.
  const bool is_http = has_scheme && (scheme == "https" || scheme == "http");
  const bool is_plain = has_scheme ? scheme == "ssh" || scheme == "git" : !url.substr(colon).contains('@');
  const auto name = repository_name(url);
  return (is_http || (is_plain && !url.contains('%') && (has_scheme || !url.contains("://")))) && name &&
         is_listed_repository(globs, *name);
}

}  // namespace gpumatrix

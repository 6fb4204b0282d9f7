#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/text/strings.hpp"

namespace gpumatrix {

/// Normalizes a git URL, or a name without a scheme, to the form "github.com/acme/blur". Returns nothing for
/// a local path, or for a name that would not be safe to put into the URL of an API request.
std::optional<std::string> repository_name(std::string_view url);

/// Returns an HTTP or HTTPS URL without its user name and password. Returns any other URL unchanged.
std::string without_credentials(const std::string& url);

/// True if one of `globs` matches a repository's name, such as "github.com/acme/blur". Case is ignored.
bool is_listed_repository(const Strings& globs, const std::string& name);

/// True if git would fetch `url` from a repository that one of `globs` matches. A local repository is matched
/// by its absolute path. A URL that git might read differently than repository_name() does never matches.
bool is_listed_git_url(const Strings& globs, const std::string& url);

}  // namespace gpumatrix

#include "core/source/checkout.hpp"

#include "core/protocol/repository.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix {
namespace {

/// Returns the git options that add the credentials in `url` to every request to its host.
Strings credential_options(const std::string& url) {
  const std::string plain_url = without_credentials(url);
  if (plain_url == url) {
    return {};
  }
  const auto up_to_host = [](const std::string& text) {
    return text.substr(0, text.find('/', text.find("//") + 2)) + "/";
  };
  // Git takes the first '=' as the end of the setting's name.
  std::string prefix;
  for (const char c : up_to_host(url)) {
    prefix += c == '=' ? "%3D" : std::string(1, c);
  }
  return {"-c", formatted("url.{}.insteadOf={}", prefix, up_to_host(plain_url))};
}

/// Replaces the LFS pointers in a repository with their content.
void pull_lfs_files(GitRunner git) {
  const Strings files = git.paths({"ls-files", "-z", lfs_pathspec});
  if (files.empty()) {
    return;
  }
  if (!git.attempt({"lfs", "version"}).exit.succeeded()) {
    throw InputError(git.failure +
                     ": the matrix has 'git: {lfs: true}', but git-lfs is not installed on this machine");
  }
  // git-lfs writes no files unless it is set up as a filter. These options set it up only for this command.
  // The empty filters override any in the repository's `.lfsconfig`, which could leave files out.
  git.options.insert(
      git.options.end(),
      {"-c", "filter.lfs.process=git-lfs filter-process", "-c", "filter.lfs.clean=git-lfs clean -- %f", "-c",
       "filter.lfs.smudge=git-lfs smudge -- %f", "-c", "filter.lfs.required=true"});
  git({"lfs", "pull", "--include=", "--exclude="});
  assume_unchanged(git, files);
}

/// Checks out the submodules one level at a time, so that each URL is checked before git fetches from it.
void update_listed_submodules(const GitRunner& top, const Strings& allowed) {
  std::vector<GitRunner> pending{top};
  while (!pending.empty()) {
    const GitRunner git = std::move(pending.back());
    pending.pop_back();
    if (!fs::exists(git.folder / ".gitmodules")) {
      continue;
    }
    // This resolves relative URLs, and writes all URLs to the repository's config.
    git({"submodule", "--quiet", "init"});
    for (const std::string& setting : git.paths({"config", "--local", "--null", "--list"})) {
      const std::string key = setting.substr(0, setting.find('\n'));
      if (!key.starts_with("submodule.") || !key.ends_with(".url")) {
        continue;
      }
      if (const std::string url = setting.substr(setting.find('\n') + 1); !is_listed_git_url(allowed, url)) {
        throw InputError(
            formatted("{}: the submodule {} is not among the project's 'repositories' in the server's config",
                      git.failure, without_credentials(url)));
      }
    }
    git({"submodule", "--quiet", "update"});
    for (const std::string& path :
         git.paths({"submodule", "--quiet", "foreach", R"(printf '%s\0' "$sm_path")"})) {
      pending.push_back(git);
      pending.back().folder /= path;
    }
  }
}

}  // namespace

RemoteCheckout::RemoteCheckout(const std::string& url, const std::string& ref, const fs::path& folder,
                               const GitOptions& options, const std::stop_token& stop,
                               const Strings& allowed_submodules)
    : git_{.folder = folder,
           .failure = formatted("cannot get '{}' from {}", ref, without_credentials(url)),
           .options = credential_options(url),
           .stop = stop} {
  fs::create_directories(folder);
  git_({"init", "--quiet"});
  git_({"remote", "add", "--", "origin", without_credentials(url)});
  commit_ = git_({"rev-parse", "--verify", fetch(ref, options.history) + "^{commit}"});
  git_({"checkout", "--quiet", "--detach", commit_});
  if (!allowed_submodules.empty()) {
    update_listed_submodules(git_, allowed_submodules);
  } else if (fs::exists(folder / ".gitmodules")) {
    git_({"submodule", "--quiet", "update", "--init", "--recursive"});
  }
  if (options.lfs) {
    std::ranges::for_each(repositories(), pull_lfs_files);
  }
}

std::string RemoteCheckout::fetch(const std::string& ref, bool with_history) const {
  // Git cannot fetch an abbreviated commit hash, and some servers do not allow fetching by hash at all. If
  // that fetch fails, fetch every branch and resolve the commit locally.
  const bool may_be_commit = ref.find_first_not_of("0123456789abcdef") == std::string::npos;
  const Strings fetch_ref{"fetch", "--quiet", with_history ? "--tags" : "--depth=1", "--", "origin", ref};
  std::string name = "FETCH_HEAD";
  if (!may_be_commit) {
    git_(fetch_ref);
  } else if (!git_.attempt(fetch_ref).exit.succeeded()) {
    git_({"fetch", "--quiet", "--tags", "origin"});
    name = ref;
  }
  return name;
}

std::vector<GitRunner> RemoteCheckout::repositories() const {
  std::vector<GitRunner> runners{git_};
  if (fs::exists(git_.folder / ".gitmodules")) {
    for (const std::string& path :
         git_.paths({"submodule", "--quiet", "foreach", "--recursive", R"(printf '%s\0' "$displaypath")"})) {
      runners.push_back(git_);
      runners.back().folder /= path;
    }
  }
  return runners;
}

Strings RemoteCheckout::tags_of_commit() const {
  // Each line has a hash and a ref. An annotated tag has a second line, ending in "^{}", with its commit's
  // hash.
  Strings tags;
  for (const std::string& line : split(git_({"ls-remote", "--tags", "origin"}), "\n")) {
    if (std::string_view name = line; consume_prefix(name, commit_ + "\trefs/tags/")) {
      consume_suffix(name, "^{}");
      tags.emplace_back(name);
    }
  }
  return tags;
}

std::string RemoteCheckout::describe_tags() const {
  return join(repositories(), "\n\n",
              [](const GitRunner& git) { return git({"for-each-ref", "refs/tags"}); });
}

}  // namespace gpumatrix

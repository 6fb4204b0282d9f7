#pragma once

#include "core/matrix/entry.hpp"
#include "core/source/git.hpp"

namespace gpumatrix {

/// A checkout of a git repository, as a job gets it for `--git URL`. Any credentials in the URL are used for
/// fetching, but are written to no file. The methods throw InputError with git's error message.
class RemoteCheckout {
public:
  /// Checks out a branch, tag or commit into `folder`, with its submodules, and with what `options` asks for.
  /// Unless `allowed_submodules` is empty, one of those globs must match each submodule's repository.
  RemoteCheckout(const std::string& url, const std::string& ref, const fs::path& folder,
                 const GitOptions& options = {}, const std::stop_token& stop = {},
                 const Strings& allowed_submodules = {});

  [[nodiscard]] const std::string& commit() const { return commit_; }
  /// Asks the repository for the tags that point to the commit.
  [[nodiscard]] Strings tags_of_commit() const;
  /// Returns text that identifies all tags in the checkout and in its submodules.
  [[nodiscard]] std::string describe_tags() const;

private:
  /// Fetches `ref`, and returns a name for it that git understands.
  [[nodiscard]] std::string fetch(const std::string& ref, bool with_history) const;
  /// Returns a runner for the checkout itself, and one for each of its submodules.
  [[nodiscard]] std::vector<GitRunner> repositories() const;

  GitRunner git_;
  std::string commit_;
};

}  // namespace gpumatrix

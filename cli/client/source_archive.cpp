#include "cli/client/source_archive.hpp"

#include <set>

#include "cli/client/checkout.hpp"
#include "cli/client/snapshot.hpp"
#include "cli/support/ci.hpp"
#include "cli/support/terminal.hpp"
#include "core/files/scratch.hpp"
#include "core/files/tar.hpp"
#include "core/source/git_needs.hpp"
#include "core/source/history.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix::cli {
namespace {

/// Throws InputError unless `folder` is the top of a git checkout that has its whole history.
void require_full_checkout(const fs::path& folder) {
  const std::string lead = "the matrix has 'git: {history: full}', but ";
  if (!find_program("git")) {
    throw InputError(lead + "git is not installed");
  }
  const Captured top = run_git_in_checkout(folder, "rev-parse --show-toplevel");
  if (!top.exit.succeeded() || !run_git_in_checkout(folder, "rev-parse --verify HEAD").exit.succeeded()) {
    throw InputError(lead + folder.string() + " is not a git checkout with a commit",
                     "submit a clone of the repository, or use --git URL");
  }
  if (const std::string root(trim(top.output)); !fs::equivalent(root, folder)) {
    throw InputError(
        lead + folder.string() + " is not the top folder of its checkout",
        formatted("pass --source {}, and make the matrix's paths relative to that folder", root));
  }
  if (trim(run_git_in_checkout(folder, "rev-parse --is-shallow-repository").output) == "true") {
    throw InputError(
        lead + "the checkout is shallow, so it lacks history and tags",
        "run 'git fetch --unshallow --tags', or set 'fetch-depth: 0' on GitHub or 'GIT_DEPTH: 0' on GitLab");
  }
}

/// Returns the folders of the repositories that `files` are in, relative to `folder`: the top one and its
/// submodules.
std::set<fs::path> repositories_of(const fs::path& folder, const Strings& files) {
  std::set<fs::path> folders{""};
  for (const std::string& file : files) {
    fs::path parent = fs::path(file).parent_path();
    while (folders.insert(parent).second) {
      parent = parent.parent_path();
    }
  }
  std::erase_if(folders, [&](const fs::path& path) { return !fs::exists(folder / path / ".git"); });
  return folders;
}

/// Creates a `.git` below `copy` for each repository in the source, and returns the files in them.
FileTree copy_histories(const fs::path& folder, const Strings& files, const fs::path& copy) {
  require_full_checkout(folder);
  for (const fs::path& repository : repositories_of(folder, files)) {
    copy_history(folder / repository, copy / repository, !CiJob::current().commit.empty());
  }
  FileTree tree{.root = copy};
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(copy)) {
    if (entry.is_regular_file()) {
      tree.paths.push_back(entry.path().lexically_relative(copy));
    }
  }
  return tree;
}

}  // namespace

void pack_source(const fs::path& folder, const GitOptions& git, const fs::path& archive) {
  const Strings files = source_files(folder);
  if (const auto pointer = git.lfs ? find_lfs_pointer(folder, files) : std::nullopt) {
    throw InputError(
        formatted("the matrix has 'git: {{lfs: true}}', but {} is only an LFS pointer", *pointer),
        "run 'git lfs install' and 'git lfs pull', or set 'lfs: true' on GitHub's checkout step");
  }
  if (const auto submodule = find_empty_submodule(folder)) {
    print_warning(empty_submodule_warning(*submodule));
  }
  std::vector<FileTree> trees{{.root = folder, .paths = files}};
  const ScratchFolder histories(archive.parent_path());
  if (git.history) {
    trees.push_back(copy_histories(folder, files, histories.path()));
  }
  pack_trees(std::move(trees), archive);
}

}  // namespace gpumatrix::cli

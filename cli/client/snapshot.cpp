#include "cli/client/snapshot.hpp"

#include <set>

#include "cli/client/checkout.hpp"
#include "core/files/scratch.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix::cli {
namespace {

const char* const list_command = "ls-files -z --cached --others --exclude-standard";

Strings listed_by_git(const fs::path& folder) {
  const Strings list = split(list_command, " ");
  Captured listed = ask_checkout(folder, list_command);
  // Without its index, a tracked file that a rule ignores would be left out. The words are git's setting, in
  // any language.
  if (!listed.exit.succeeded() && (listed.errors.contains("safe.directory") ||
                                   ask_checkout(folder, "rev-parse --git-dir").exit.succeeded())) {
    throw InputError(formatted("cannot list the files of {}: {}", folder.string(), trim(listed.errors)));
  }
  // Outside a repository, or in a folder that its repository ignores, an empty one lets git apply the rules.
  if (!listed.exit.succeeded() || listed.output.empty()) {
    const ScratchFolder empty;
    run_git(empty.path(), {"init", "--quiet", "--bare"});
    Strings detached{"--git-dir", empty.path(), "--work-tree", "."};
    detached.insert(detached.end(), list.begin(), list.end());
    listed = run_git(folder, detached);
  }
  // git only warns of a folder that it may not read, and leaves it out.
  if (!listed.exit.succeeded() || listed.errors.contains("could not open directory")) {
    throw InputError(formatted("cannot list the files of {}: {}", folder.string(), listed.complaint()));
  }
  return split(listed.output, std::string_view("\0", 1));
}

Strings listed_without_git(const fs::path& folder) {
  Strings names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename() == ".gitignore") {
      throw InputError(
          formatted("it takes git to honour {}, and git is not installed", entry.path().string()),
          "install git");
    }
    if (entry.path().filename() != ".git") {
      names.push_back(entry.path().filename());
    }
  }
  return names;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as repositories or folders are nested.
void add_files(const fs::path& root, const fs::path& below, bool has_git, std::set<std::string>& files) {
  const fs::path folder = root / below;
  for (const std::string& name : has_git ? listed_by_git(folder) : listed_without_git(folder)) {
    // A tracked file may have been deleted, and git lists a repository inside another as a folder.
    const fs::file_status status = fs::symlink_status(folder / name);
    if (fs::is_regular_file(status) || fs::is_symlink(status)) {
      files.insert(below / name);
    } else if (fs::is_directory(status) && name != "./" && (!has_git || fs::exists(folder / name / ".git"))) {
      add_files(root, below / name, has_git, files);
    }
  }
}

}  // namespace

Strings source_files(const fs::path& folder) {
  if (std::error_code error; !fs::is_directory(folder, error)) {
    throw InputError(formatted("the source {} is not a folder", folder.string()));
  }
  std::set<std::string> files;
  add_files(folder, {}, find_program("git").has_value(), files);
  return {files.begin(), files.end()};
}

}  // namespace gpumatrix::cli

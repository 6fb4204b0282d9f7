#include "cli/client/origin.hpp"

#include "cli/client/checkout.hpp"
#include "cli/support/ci.hpp"
#include "core/protocol/repository.hpp"

namespace gpumatrix::cli {
namespace {

/// Empty where git has no answer.
std::string ask_git(const fs::path& folder, const std::string& question) {
  const Captured asked = find_program("git") ? ask_checkout(folder, question) : Captured();
  return asked.exit.succeeded() ? std::string(trim(asked.output)) : "";
}

/// The flags overrule settings that would hide from us what the snapshot holds.
void require_committed(const fs::path& folder) {
  const Captured status =
      ask_checkout(folder, "status --porcelain --untracked-files=normal --ignore-submodules=none -- .");
  if (!status.exit.succeeded()) {
    throw InputError("git cannot say whether the folder has changes: " + status.complaint(),
                     "name its commit with --commit");
  }
  if (!status.output.empty()) {
    throw InputError("the folder has changes that are not committed, so its result would not be about HEAD",
                     "commit them, or leave out --repository");
  }
}

}  // namespace

void name_origin(RunRequest& request, const RunFlags& flags, const fs::path& folder) {
  const CiJob& ci = CiJob::current();
  request.repository = flags.repository;
  if (folder.empty()) {
    if (!flags.commit.empty()) {
      throw InputError("--commit is for a folder", "with --git, name the commit with --ref");
    }
    if (flags.repository.empty() &&
        equal_ignoring_case(repository_name(flags.git).value_or("none"), ci.repository)) {
      request.repository = ci.repository;
    }
    return;
  }
  if (request.branch.empty()) {
    request.branch = ci.branch.empty() ? ask_git(folder, "symbolic-ref --quiet --short HEAD") : ci.branch;
  }
  request.source.commit = flags.commit;
  if (flags.commit.empty() && !(flags.repository.empty() && ci.repository.empty())) {
    request.source.commit = ci.commit_of(ask_git(folder, "rev-parse --verify --quiet HEAD"));
    if (ci.commit.empty() && !request.source.commit.empty()) {
      require_committed(folder);
    }
  }
  if (flags.repository.empty() && !request.source.commit.empty()) {
    request.repository = ci.repository;
  }
}

}  // namespace gpumatrix::cli

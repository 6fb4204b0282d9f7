#include "cli/client/origin.hpp"

#include "cli/support/ci.hpp"
#include "core/process/git.hpp"
#include "core/protocol/repository.hpp"

namespace gpumatrix::cli {
namespace {

/// Empty where git has no answer.
std::string ask_git(const fs::path& folder, const std::string& question) {
  if (!find_program("git")) {
    return {};
  }
  // A CI job's container is often another user than the owner of its checkout.
  const Captured asked =
      run_git(folder, split((CiJob::current().commit.empty() ? "" : "-c safe.directory=* ") + question, " "));
  return asked.exit.succeeded() ? std::string(trim(asked.output)) : "";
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
    if (ci.commit.empty() && !ask_git(folder, "status --porcelain -- .").empty()) {
      throw InputError("the folder has changes that are not committed, so its result would not be about HEAD",
                       "commit them, or leave out --repository");
    }
  }
  if (flags.repository.empty() && !request.source.commit.empty()) {
    request.repository = ci.repository;
  }
}

}  // namespace gpumatrix::cli

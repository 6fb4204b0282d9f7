#include "worker/steps/source.hpp"

#include "core/files/scratch.hpp"
#include "core/files/tar.hpp"
#include "core/protocol/repository.hpp"
#include "core/source/checkout.hpp"
#include "core/source/git_needs.hpp"
#include "core/text/format.hpp"
#include "worker/steps/build_key.hpp"
#include "worker/steps/phase_error.hpp"

namespace gpumatrix::worker {
namespace {

/// Throws InputError if `url` is a local path that jobs may not see. git runs with the worker's privileges,
/// so it could otherwise fetch something that is hidden from the job, such as another job's checkout.
void require_visible_to_jobs(const std::string& url, const Sandbox& sandbox) {
  std::string_view path = url;
  const bool is_file_url = consume_prefix(path, "file://");
  // Like git, treat a colon before the first slash as a remote address: a URL or `host:path`.
  if (!is_file_url && path.find(':') < path.find('/')) {
    return;
  }
  if (!path.starts_with('/') || (is_file_url && path.contains('%'))) {
    throw InputError(formatted("'{}' is neither a git URL nor a plain, absolute path", url));
  }
  if (sandbox.hides(path)) {
    throw InputError(formatted("the repository {} is hidden from jobs on this worker", url));
  }
}

/// Checks out the run's commit. A branch can move while a run's jobs start, so all of them use the commit
/// that the first job fetched.
std::string fetch_from_git(Assignment& assignment, AttemptLink& link, const fs::path& folder,
                           const std::stop_token& stop) {
  Source& source = assignment.source;
  const GitOptions& options = assignment.spec.git;
  RemoteCheckout checkout(source.git, source.commit.empty() ? source.ref : source.commit, folder, options,
                          stop, assignment.spec.repositories);
  const std::string tag =
      assignment.tag ? *assignment.tag : choose_tag(checkout.tags_of_commit(), source.ref);
  const CommitPin pinned = link.pin_commit({.commit = checkout.commit(), .tag = tag});
  if (pinned.commit != checkout.commit()) {
    remove_tree(folder);
    checkout = RemoteCheckout(source.git, pinned.commit, folder, options, stop, assignment.spec.repositories);
  }
  source.commit = pinned.commit;
  assignment.tag = pinned.tag;
  // This walk only checks that every folder of the checkout can be read. A failure here is reported as a
  // problem with the source. In a later phase, it would be reported as a worker error.
  walk_whole_tree(folder, [](const fs::directory_entry& /*entry*/) { return true; });
  // A new tag changes what `git describe` says about the same commit, so the tags are part of the content.
  const std::string tags = options.history ? " " + Digest::of(checkout.describe_tags()).text() : "";
  return without_credentials(source.git) + " " + pinned.commit + tags;
}

/// Throws PhaseError if an uploaded source lacks what `options` asks for. That happens with an archive from
/// another tool or from an older client, and the build could pass with the wrong version or data.
void require_git_content(const GitOptions& options, const fs::path& folder) {
  if (options.history && !fs::exists(fs::symlink_status(folder / ".git"))) {
    throw PhaseError(FailureKind::source_unsuitable,
                     "the matrix has 'git: {history: full}', but the uploaded source has no .git; submit it "
                     "with a current 'gpumatrix submit', or as a git URL");
  }
  if (const auto pointer = options.lfs ? find_lfs_pointer(folder, list_source_files(folder)) : std::nullopt) {
    throw PhaseError(FailureKind::source_unsuitable,
                     formatted("the matrix has 'git: {{lfs: true}}', but {} in the uploaded source is only "
                               "an LFS pointer; run 'git lfs pull' before you submit",
                               *pointer));
  }
}

}  // namespace

std::string fetch_source(Assignment& assignment, AttemptLink& link, FileCache& cache, const fs::path& folder,
                         const Sandbox& sandbox, const std::stop_token& stop) {
  const Source& source = assignment.source;
  try {
    if (!source.sha256) {
      require_visible_to_jobs(source.git, sandbox);
      return fetch_from_git(assignment, link, folder, stop);
    }
    const fs::path archive = folder.string() + ".tar";
    if (!cache.link_out(*source.sha256, archive)) {
      link.download({.path = archive.filename(), .sha256 = *source.sha256}, archive.parent_path(), cache);
    }
    fs::create_directories(folder);
    unpack_tree(archive, folder);
    fs::remove(archive);
    require_git_content(assignment.spec.git, folder);
    return source.sha256->text();
  } catch (const InputError& error) {
    throw PhaseError(FailureKind::source_unavailable, error.what());
  }
}

Strings git_warnings(const JobSpec& spec, const fs::path& folder, const Strings& files) {
  Strings warnings;
  if (const auto warning = find_missing_history(folder, files, spec)) {
    warnings.push_back(*warning);
  }
  if (const auto pointer = spec.git.lfs ? std::nullopt : find_lfs_pointer(folder, files)) {
    warnings.push_back(lfs_pointer_warning(*pointer));
  }
  if (const auto submodule = find_empty_submodule(folder)) {
    warnings.push_back(empty_submodule_warning(*submodule));
  }
  return warnings;
}

}  // namespace gpumatrix::worker

#include "cli/support/submission.hpp"

#include "cli/support/snapshot.hpp"
#include "cli/support/terminal.hpp"
#include "core/files/tar.hpp"
#include "core/text/format.hpp"
#include "worker/process/git.hpp"

namespace gpumatrix::cli {
namespace {

Source git_source(const RunFlags& flags) {
  if (!flags.source.empty()) {
    throw InputError("--source and --git cannot be used together");
  }
  // Workers fetch from another folder than this one.
  std::error_code error;
  const std::string url = fs::exists(flags.git, error) ? fs::canonical(flags.git).string() : flags.git;
  return {.git = url, .ref = flags.ref.empty() ? "HEAD" : flags.ref};
}

}  // namespace

void RunFlags::declare(Command& command) {
  command.option("MATRIX", "", &matrix, "The matrix file, or its folder (default: gpumatrix.yaml)");
  command.option("--source", "DIR", &source, "The folder to build (default: the matrix file's)");
  command.option("--git", "URL", &git, "Build a git repository instead of a folder");
  command.option("--ref", "REF", &ref, "The branch, tag or commit for --git (default: HEAD)");
  command.option("--tier", "NAME", &tiers, "Also run what is in this tier");
  command.option("--only", "GLOB", &only, "Run only the entries whose id matches");
  command.flag("--no-gpu", no_gpu, "Build, and leave out the cells");
  command.flag("--no-cache", no_cache, "Reuse no earlier build");
  command.flag("--force", force, "Run in spite of errors that 'check' finds");
}

Submission::Submission(const RunFlags& flags, const std::optional<MatrixView>& stored)
    : request_{.only = flags.only, .no_gpu = flags.no_gpu, .no_cache = flags.no_cache, .force = flags.force} {
  request_.tiers = split(join(flags.tiers, ","), ",");
  if (!flags.git.empty()) {
    request_.source = git_source(flags);
  } else if (!flags.ref.empty()) {
    throw InputError("--ref needs --git");
  }
  if (stored) {
    matrix_ = {.path = stored->name, .text = stored->text};
    request_.matrix_name = stored->name;
    request_.matrix_revision = stored->revision;
  } else {
    read_matrix(flags);
  }
  if (flags.git.empty()) {
    const fs::path source =
        flags.source.empty() ? fs::absolute(matrix_.path).parent_path() : fs::path(flags.source);
    pack_tree(source, source_files(source), archive());
    request_.source.sha256 = Digest::of_file(archive());
  }
}

void Submission::read_matrix(const RunFlags& flags) {
  const fs::path checkout = folder_.path() / "checkout";
  if (!flags.git.empty() && flags.matrix.empty()) {
    request_.source.commit = worker::check_out(request_.source.git, request_.source.ref, checkout);
  }
  if (fs::exists(checkout / default_matrix_name)) {
    matrix_ = {.path = default_matrix_name, .text = MatrixFile::read(checkout).text};
  } else {
    matrix_ = MatrixFile::read(flags.matrix);
    if (fs::exists(checkout)) {
      print_note(
          formatted("the repository has no {}, so this uses the one in this folder\n", default_matrix_name));
    }
  }
  request_.matrix = matrix_.text;
}

void Submission::save_as(net::ApiClient& client, const std::string& name) {
  try {
    const auto saved = client.receive<MatrixView>(
        {.method = "PUT", .target = "matrices/" + net::encode_path(name), .body = matrix_.text});
    request_.matrix.clear();
    request_.matrix_name = saved.name;
    request_.matrix_revision = saved.revision;
  } catch (const net::ApiError& error) {
    print_note(matrix_.render(error.problem().findings));
    throw;
  }
}

RunView Submission::send(net::ApiClient& client) {
  if (request_.source.sha256) {
    upload_source(client, *request_.source.sha256);
  }
  net::Call call = net::json_call("POST", "runs", request_);
  call.headers["idempotency-key"] = random_hex(16);
  try {
    auto run = client.receive<CreatedRun>(call);
    print_note(matrix_.render(run.findings));
    return std::move(static_cast<RunView&>(run));
  } catch (const net::ApiError& error) {
    print_note(matrix_.render(error.problem().findings));
    throw;
  }
}

void Submission::upload_source(net::ApiClient& client, const Digest& digest) const {
  const std::string target = "sources/" + digest.text();
  try {
    client.send({.target = target});
  } catch (const net::ApiError& error) {
    if (error.status() != 404) {
      throw;
    }
    client.send({.method = "PUT", .target = target, .upload = archive()});
  }
}

}  // namespace gpumatrix::cli

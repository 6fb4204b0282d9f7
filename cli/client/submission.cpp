#include "cli/client/submission.hpp"

#include "cli/client/origin.hpp"
#include "cli/client/outage.hpp"
#include "cli/client/source_archive.hpp"
#include "cli/support/terminal.hpp"
#include "core/matrix/matrix.hpp"
#include "core/source/checkout.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

Source git_source(const RunFlags& flags) {
  if (!flags.source.empty()) {
    throw InputError("--source and --git cannot be used together");
  }
  // A local repository's path is made absolute, because workers have a different working directory.
  std::error_code error;
  const std::string url = fs::exists(flags.git, error) ? fs::canonical(flags.git).string() : flags.git;
  return {.git = url, .ref = flags.ref.empty() ? "HEAD" : flags.ref};
}

Environment parse_env_flags(const Strings& arguments) {
  Environment env;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos) {
      throw InputError(formatted("--env needs NAME=VALUE, not '{}'", argument),
                       formatted("to pass this shell's value, write --env {0}=\"${0}\"", argument));
    }
    if (!is_utf8(argument)) {
      throw InputError(
          formatted("the value of --env {} is not UTF-8 text", printable(argument.substr(0, equals))));
    }
    env[argument.substr(0, equals)] = argument.substr(equals + 1);
  }
  return env;
}

bool server_has_source(net::ApiClient& client, const Digest& digest) {
  try {
    client.send({.target = "sources/" + digest.text()});
    return true;
  } catch (const net::ApiError& error) {
    if (error.status() != 404) {
      throw;
    }
    return false;
  }
}

}  // namespace

Submission::Submission(const RunFlags& flags, const std::optional<MatrixView>& stored)
    : request_{.only = flags.only,
               .no_gpu = flags.no_gpu,
               .no_cache = flags.no_cache,
               .force = flags.force,
               .branch = flags.branch.empty() ? flags.ref : flags.branch,
               .fail_fast = flags.fail_fast,
               .supersede = flags.supersede,
               .strict = flags.strict,
               .untrusted = flags.untrusted} {
  if (!flags.priority.empty()) {
    request_.priority = parse_priority(flags.priority);
  }
  request_.tiers = split(join(flags.tiers, ","), ",");
  request_.env = parse_env_flags(flags.env);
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
  fs::path source;
  if (flags.git.empty()) {
    source = flags.source.empty() ? fs::absolute(matrix_.path).parent_path() : fs::path(flags.source);
    pack_source(source, read_git_options(decode_text(matrix_.text)), archive());
    request_.source.sha256 = Digest::of_file(archive());
  }
  set_origin(request_, flags, source, matrix_file_);
}

void Submission::read_matrix(const RunFlags& flags) {
  const fs::path checkout = folder_.path() / "checkout";
  if (!flags.git.empty() && flags.matrix.empty()) {
    request_.source.commit = RemoteCheckout(request_.source.git, request_.source.ref, checkout).commit();
  }
  if (const auto repository_matrix = MatrixFile::find_in(checkout)) {
    matrix_ = {.path = repository_matrix->filename(), .text = MatrixFile::read(*repository_matrix).text};
    request_.matrix_path = matrix_.path;
  } else {
    matrix_ = MatrixFile::read(flags.matrix);
    matrix_file_ = matrix_.path;
    if (fs::exists(checkout)) {
      print_note(
          formatted("the repository has no {}; using the one in the current folder\n", default_matrix_name));
    }
  }
  request_.matrix = matrix_.text;
}

void Submission::save_as(net::ApiClient& client, const MatrixReference& base) {
  try {
    const auto saved = client.receive<MatrixView>(
        {.method = "PUT", .target = base.target("base_revision"), .body = matrix_.text});
    request_.matrix.clear();
    request_.matrix_name = saved.name;
    request_.matrix_revision = saved.revision;
  } catch (const net::ApiError& error) {
    print_note(matrix_.render(error.problem().findings));
    throw;
  }
}

RunView Submission::send(net::ApiClient& client, const Interrupts& interrupts, Annotations& annotations,
                         const std::string& key) {
  net::Call call = net::json_call("POST", "runs", request_);
  call.headers["idempotency-key"] = key.empty() ? random_hex(16) : key;
  // Check that the server is up. The result is ignored, and the request is not retried, so that the command
  // fails immediately if no server is running.
  server_has_source(client, Digest());
  CreatedRun run;
  OutageHandler outage([](const std::string& line) { print_note(line + "\n"); });
  const auto attempt = [&] {
    if (request_.source.sha256 && !server_has_source(client, *request_.source.sha256)) {
      client.send(
          {.method = "PUT", .target = "sources/" + request_.source.sha256->text(), .upload = archive()});
    }
    // The first Ctrl-C must not abort this request: the run's id is needed in order to cancel the run.
    client.set_stop_token(interrupts.second());
    run = client.receive<CreatedRun>(call);
  };
  try {
    client.with_retries(attempt, [&](const std::exception& error) {
      client.set_stop_token(interrupts.first());
      // A 503 with an error body reports a lasting problem, such as a full disk, so it is not retried.
      const auto* api_error = dynamic_cast<const net::ApiError*>(&error);
      if (api_error != nullptr && api_error->status() == 503 && !api_error->problem().title.empty()) {
        throw;
      }
      outage(error);
    });
  } catch (const net::ApiError& error) {
    print_note(matrix_.render(error.problem().findings));
    annotations.add(error.problem().findings);
    throw;
  }
  print_note(matrix_.render(run.findings));
  annotations.add(run.findings);
  return std::move(static_cast<RunView&>(run));
}

}  // namespace gpumatrix::cli

#include "cli/commands.hpp"
#include "cli/support/flags.hpp"
#include "cli/support/follow.hpp"
#include "cli/support/submission.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

struct Options {
  ServerFlags server;
  RunFlags run;
  ResultFlags result;
  bool wait = false;
  std::string stored;
  std::string save_as;
  std::string key;
};

std::optional<MatrixView> stored_matrix(net::ApiClient& client, const Options& options) {
  if (options.stored.empty()) {
    return std::nullopt;
  }
  if (!options.run.matrix.empty() || !options.save_as.empty()) {
    throw InputError(
        "--stored takes the place of a matrix file, and cannot be used with one or with --save-as");
  }
  const auto at = options.stored.find('@');
  const std::string revision = at == std::string::npos ? "" : options.stored.substr(at + 1);
  return client.get<MatrixView>(formatted(
      "matrices/{}?revision={}", net::encode_path(options.stored.substr(0, at)), net::encode_path(revision)));
}

ExitCode submit(const Options& options) {
  net::ApiClient client(options.server.credentials());
  Submission submission(options.run, stored_matrix(client, options));
  options.result.prepare(options.wait);
  const Interrupts interrupts;
  client.set_stop_token(interrupts.first());
  if (!options.save_as.empty()) {
    submission.save_as(client, options.save_as);
  }
  return after_start(client, submission.send(client, interrupts, options.key), interrupts, options.wait,
                     options.result);
}

}  // namespace

void add_submit(Command program) {
  Command command = program.add("submit", "Send a run to a server, and print its id");
  Options& options = command.runs(submit);
  options.run.declare(command);
  options.run.declare_sharing(command);
  command.flag("--wait", options.wait, "Follow the run to its verdict; Ctrl-C cancels it");
  options.result.declare(command);
  command.option("--save-as", "NAME", &options.save_as, "Store the matrix on the server under this name too");
  command.option("--stored", "NAME[@REV]", &options.stored, "Run a matrix that the server has stored");
  command.option("--idempotency-key", "KEY", &options.key,
                 "Submitting again with this key gives the same run, and no new one");
  options.server.declare(command);
}

}  // namespace gpumatrix::cli

#include "cli/client/follow.hpp"
#include "cli/client/submission.hpp"
#include "cli/commands.hpp"
#include "cli/support/terminal.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

/// The arguments of `gpumatrix submit`.
struct Options : FollowFlags {
  RunFlags run;
  std::string stored;
  std::string save_as;
  std::string key;
};

/// Fetches the matrix that --stored names, or returns nothing if the flag is not set.
std::optional<MatrixView> fetch_stored_matrix(net::ApiClient& client, const Options& options) {
  if (options.stored.empty()) {
    return std::nullopt;
  }
  if (!options.run.matrix.empty() || !options.save_as.empty()) {
    throw InputError("--stored cannot be used with a matrix file or with --save-as");
  }
  return client.get<MatrixView>(MatrixReference(options.stored).target());
}

ExitCode submit(const Options& options) {
  options.prepare_reports();
  if (options.run.untrusted && !options.save_as.empty()) {
    throw InputError("--untrusted cannot be used with --save-as, because trusted runs would use that matrix");
  }
  net::ApiClient client(options.server.credentials());
  Submission submission(options.run, fetch_stored_matrix(client, options));
  if (submission.is_dirty()) {
    print_note(
        "the source or the matrix has uncommitted changes, so this run will not update the branch's status "
        "badge\n");
  }
  Output output = options.make_output(submission.matrix_file());
  const Interrupts interrupts;
  client.set_stop_token(interrupts.first());
  if (!options.save_as.empty()) {
    submission.save_as(client, MatrixReference(options.save_as));
  }
  const RunView run = submission.send(client, interrupts, output.annotations(), options.key);
  return report_started_run(client, run, interrupts, options.wait, output);
}

}  // namespace

void add_submit(Command program) {
  Command command =
      program.add("submit", "Submit a matrix and its source to a server, and print the run's id");
  Options& options = command.set_action(submit);
  options.run.declare(command);
  options.run.declare_submit_flags(command);
  options.declare(command, "Wait for the run to finish and print its result; Ctrl-C cancels the run");
  command.option("--save-as", "NAME[@REV]", &options.save_as,
                 "Also store the matrix on the server; with REV, fail unless REV is the latest revision");
  command.option("--stored", "NAME[@REV]", &options.stored,
                 "Use a matrix that is stored on the server instead of a matrix file");
  command.option("--idempotency-key", "KEY", &options.key,
                 "Submitting again with the same key returns the existing run instead of a new one");
}

}  // namespace gpumatrix::cli

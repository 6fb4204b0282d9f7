#include "cli/commands.hpp"
#include "cli/support/flags.hpp"
#include "cli/support/follow.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

struct Options {
  ServerFlags server;
  ResultFlags result;
  std::optional<std::int64_t> run;
  bool wait = false;
};

ExitCode retry(const Options& options) {
  options.result.prepare(options.wait);
  net::ApiClient client(options.server.credentials());
  const auto run = client.receive<RunView>(
      {.method = "POST", .target = formatted("runs/{}/retry", options.run.value_or(0))});
  return after_start(client, run, Interrupts(), options.wait, options.result);
}

}  // namespace

void add_retry(Command program) {
  Command command = program.add("retry", "Run again the jobs of a run that have not passed");
  Options& options = command.runs(retry);
  command.required("RUN", "", &options.run, "The run's id");
  command.flag("--wait", options.wait, "Follow the run to its verdict; Ctrl-C cancels it");
  options.result.declare(command);
  options.server.declare(command);
}

}  // namespace gpumatrix::cli

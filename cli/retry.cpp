#include "cli/client/follow.hpp"
#include "cli/commands.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

struct Options : FollowFlags {
  std::optional<std::int64_t> run;
};

ExitCode retry(const Options& options) {
  options.prepare_reports();
  Output output = options.make_output();
  net::ApiClient client(options.server.credentials());
  const auto run = client.receive<RunView>(
      {.method = "POST", .target = formatted("runs/{}/retry", options.run.value_or(0))});
  return after_start(client, run, Interrupts(), options.wait, output);
}

}  // namespace

void add_retry(Command program) {
  Command command = program.add("retry", "Run again the jobs of a run that have not passed");
  Options& options = command.runs(retry);
  command.required("RUN", "", &options.run, "The run's id");
  options.declare(command, "Follow the run to its verdict; Ctrl-C cancels it");
}

}  // namespace gpumatrix::cli

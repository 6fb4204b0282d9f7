#include "cli/commands.hpp"
#include "cli/support/terminal.hpp"
#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "worker/gpu/driver.hpp"
#include "worker/gpu/probe.hpp"

namespace gpumatrix::cli {
namespace {

struct Options {};

ExitCode gpus(const Options& /*options*/) {
  try {
    print_result(encode_json(worker::ask_driver(), JsonLayout::indented) + "\n");
    return ExitCode::passed;
  } catch (const std::runtime_error& error) {
    // Bare, because a worker quotes it as the reason why it has no GPU.
    print_note(formatted("{}\n", error.what()));
    return ExitCode::failed;
  }
}

}  // namespace

void add_gpus(Command program) {
  program.add(worker::probe_command, "Print this machine's GPUs as JSON; exit 1 if it has none").runs(gpus);
}

}  // namespace gpumatrix::cli

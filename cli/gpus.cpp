#include "cli/commands.hpp"
#include "cli/support/terminal.hpp"
#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "worker/gpu/driver.hpp"
#include "worker/gpu/probe.hpp"

namespace gpumatrix::cli {
namespace {

struct Options {
  bool run_kernel = false;
};

ExitCode gpus(const Options& options) {
  try {
    const std::vector<Gpu> found = worker::ask_driver();
    for (int ordinal = 0; options.run_kernel && ordinal < std::ssize(found); ++ordinal) {
      worker::run_probe_kernel(ordinal);
    }
    print_result(encode_json(found, JsonLayout::indented) + "\n");
    return ExitCode::passed;
  } catch (const std::runtime_error& error) {
    // Bare, because a worker quotes it as the reason why it has no GPU, or why one is in quarantine.
    print_note(formatted("{}\n", error.what()));
    return ExitCode::failed;
  }
}

}  // namespace

void add_gpus(Command program) {
  Command command =
      program.add(worker::probe_command, "Print this machine's GPUs as JSON; exit 1 if it has none");
  command.flag(worker::kernel_flag, command.runs(gpus).run_kernel,
               "Run a kernel on each, and exit 1 if one fails");
}

}  // namespace gpumatrix::cli

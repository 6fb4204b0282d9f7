#include "cli/commands.hpp"
#include "cli/flags/promise_flags.hpp"
#include "cli/support/terminal.hpp"
#include "core/cuda/arch_advice.hpp"
#include "core/cuda/arch_flags.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix::cli {
namespace {

/// The arguments of `gpumatrix archs`.
struct Options {
  std::string cuda;
  PromiseFlags promise;
  std::string platform = "x86_64";
  std::string format = "cmake";
};

std::string format_archs(const Targets& targets, const std::string& format) {
  if (format == "cmake") {
    return cmake_archs(targets).value_or("");
  }
  if (format == "torch") {
    return torch_archs(targets);
  }
  if (format == "nvcc") {
    return join(gencode_flags(targets), " ");
  }
  throw InputError(formatted("--format cannot be '{}'", format), "use cmake, torch or nvcc");
}

/// Prints which GPUs each target serves.
void explain(const ArchAdvice& advice, const Promise& promise) {
  const std::vector<Device> devices = promise.devices();
  for (const Target& target : advice.targets) {
    std::vector<Device> served;
    for (std::size_t index = 0; index < devices.size(); ++index) {
      if (advice.served_by[index] == target) {
        served.push_back(devices[index]);
      }
    }
    print_note(formatted("{} serves {}{}\n", target.text(), describe_devices(served),
                         target.kind == CodeKind::ptx ? " through JIT compilation" : ""));
  }
}

ExitCode archs(const Options& options) {
  const std::optional<Platform> platform = parse_platform(options.platform);
  if (!platform) {
    throw InputError(formatted("--platform cannot be '{}'", options.platform), "use x86_64 or sbsa");
  }
  const Promise promise = options.promise.promise(*platform);
  if (promise.devices().empty()) {
    throw InputError("archs needs to know which GPUs to support",
                     "list the GPUs with --gpu, or pass --future");
  }
  const ToolkitFacts toolkit = toolkit_facts(parse_toolkit_version(options.cuda));
  const ArchAdvice advice = advise_archs(toolkit, promise);
  const std::string list = format_archs(advice.targets, options.format);
  if (!toolkit.known) {
    print_warning(formatted(
        "this gpumatrix does not know CUDA {}, so it assumes the archs of an earlier release", options.cuda));
  }
  explain(advice, promise);
  print_result(list + "\n");
  return ExitCode::passed;
}

}  // namespace

void add_archs(Command program) {
  Command command = program.add("archs", "Print the shortest list of archs that supports your GPUs");
  Options& options = command.set_action(archs);
  command.required("--cuda", "VERSION", &options.cuda, "The CUDA toolkit that you build with");
  options.promise.declare(command);
  command.option("--platform", "NAME", &options.platform,
                 "x86_64 (the default), or sbsa to include Arm-only GPUs");
  command.option(
      "--format", "NAME", &options.format,
      "cmake (CMAKE_CUDA_ARCHITECTURES, the default), torch (TORCH_CUDA_ARCH_LIST) or nvcc (flags)");
}

}  // namespace gpumatrix::cli

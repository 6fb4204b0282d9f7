#include <elf.h>

#include "cli/commands.hpp"
#include "cli/flags/promise_flags.hpp"
#include "cli/support/terminal.hpp"
#include "core/cuda/arch_list.hpp"
#include "core/cuda/toolkit_facts.hpp"
#include "core/process/environment.hpp"
#include "core/text/format.hpp"
#include "worker/toolkit/nvprune.hpp"

namespace gpumatrix::cli {
namespace {

/// `targets/x86_64-linux/lib` is the deepest that a toolkit keeps its libraries.
constexpr int max_library_depth = 4;

struct Options {
  std::string library;
  std::string output;
  PromiseFlags promise;
  std::string keep = "auto";
  std::string nvprune;
};

/// The nvprune of the library's own toolkit is the one that is sure to know its archs.
fs::path find_nvprune(const Options& options) {
  if (!options.nvprune.empty()) {
    return options.nvprune;
  }
  fs::path folder = fs::canonical(options.library);
  for (int depth = 0; depth < max_library_depth; ++depth) {
    folder = folder.parent_path();
    if (is_program(folder / "bin/nvprune")) {
      return folder / "bin/nvprune";
    }
  }
  if (const std::string home = own_variable("CUDA_HOME");
      !home.empty() && is_program(home + "/bin/nvprune")) {
    return home + "/bin/nvprune";
  }
  if (const auto on_path = find_program("nvprune")) {
    return *on_path;
  }
  throw InputError("there is no nvprune in the library's toolkit, in CUDA_HOME or on PATH",
                   "name one with --nvprune");
}

Targets read_keep(const std::string& words) {
  if (equal_ignoring_case(words, "auto")) {
    return {};
  }
  const Targets targets = resolve_archs({.words = words}, known_toolkits().back().archs).targets;
  if (targets.empty() || lower(words).contains("all")) {
    throw InputError(formatted("--keep cannot be '{}'", words),
                     "write auto, or a list such as sm_70,compute_75");
  }
  return targets;
}

Platform platform_of(const fs::path& library) {
  const File file = File::open(library);
  return contains(Binary(Bytes(file), false).machines(), EM_AARCH64) ? Platform::sbsa : Platform::x86_64;
}

ExitCode prune(const Options& options) {
  if (options.promise.promise(Platform::x86_64).devices().empty()) {
    throw InputError("there is no promise to prune for", "name the GPUs with --gpu, or give --future");
  }
  if (std::error_code absent; fs::equivalent(options.library, options.output, absent)) {
    throw InputError("the output is the library itself, which would be lost", "give -o another path");
  }
  const Targets keep = read_keep(options.keep);
  worker::PruneOutcome outcome;
  try {
    const Promise promise = options.promise.promise(platform_of(options.library));
    outcome = worker::prune_and_prove({.nvprune = find_nvprune(options),
                                       .input = options.library,
                                       .output = options.output,
                                       .keep = keep,
                                       .promise = promise},
                                      nullptr);
  } catch (const InputError& error) {
    throw InputError(formatted("{}: {}", options.library, error.what()), error.fix());
  }
  if (!outcome.written) {
    print_error(formatted("{}: {}", options.library,
                          outcome.loss ? worker::describe_loss(*outcome.loss, "leave out --keep")
                                       : "it has no device code for these GPUs"));
    return ExitCode::failed;
  }
  const PrunedFile& file = *outcome.written;
  print_result(formatted("{}: {} to {}, which saves {}\nkept {}; no fatbin has lost a promised GPU\n",
                         options.output, format_size(file.size_before), format_size(file.size_after),
                         format_size(file.size_before - file.size_after),
                         join(file.kept, " ", &Target::text)));
  return ExitCode::passed;
}

}  // namespace

void add_prune(Command program) {
  Command command = program.add("prune", "Prune a static library, and prove that nothing promised was lost");
  Options& options = command.runs(prune);
  command.required("LIB", "", &options.library, "A static library or an object");
  command.required("-o,--output", "FILE", &options.output,
                   "The pruned copy; it is written only if the proof holds");
  options.promise.declare(command);
  command.option("--keep", "LIST", &options.keep,
                 "What to keep, as sm_70,compute_75 (default: what the GPUs need)");
  command.option("--nvprune", "FILE", &options.nvprune,
                 "Default: the library's toolkit's, CUDA_HOME's, or the one on PATH");
}

}  // namespace gpumatrix::cli

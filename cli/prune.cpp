#include "cli/commands.hpp"
#include "cli/flags/promise_flags.hpp"
#include "cli/render/prune_report.hpp"
#include "cli/support/interrupts.hpp"
#include "cli/support/terminal.hpp"
#include "core/cuda/arch_list.hpp"
#include "core/cuda/toolkit_facts.hpp"
#include "core/files/paths.hpp"
#include "core/process/environment.hpp"
#include "core/prune/generations.hpp"
#include "core/prune/path_pruner.hpp"
#include "core/prune/promise_policy.hpp"
#include "core/prune/wheel_names.hpp"
#include "core/text/format.hpp"
#include "worker/toolkit/nvprune.hpp"

#include <list>

namespace gpumatrix::cli {
namespace {

/// How many folders above a library its toolkit's root can be. The deepest is `targets/x86_64-linux/lib`.
constexpr int max_library_depth = 4;

/// The arguments of `gpumatrix prune`.
struct Options {
  std::string path;
  std::string output;
  PromiseFlags promise;
  std::string keep = "auto";
  Strings allow_partial;
  bool recompress = false;
  bool split = false;
  std::string nvprune;
};

/// Returns the nvprune to use. The toolkit that contains the library is searched first, because the nvprune
/// of that toolkit supports every arch in the library.
fs::path find_nvprune(const Options& options) {
  if (!options.nvprune.empty()) {
    return options.nvprune;
  }
  fs::path folder = fs::canonical(options.path);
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
  throw InputError("cannot find nvprune in the library's toolkit, in CUDA_HOME or on PATH",
                   "pass its path with --nvprune");
}

/// Parses the archs in --keep. Returns an empty list for "auto", which means "the archs that --gpu and
/// --future need".
Targets parse_keep(const std::string& words) {
  if (equal_ignoring_case(words, "auto")) {
    return {};
  }
  const Targets targets = resolve_archs({.words = words}, known_toolkits().back().archs).targets;
  if (targets.empty() || lower(words).contains("all")) {
    throw InputError(formatted("--keep cannot be '{}'", words),
                     "use auto, or a list such as sm_70,compute_75");
  }
  return targets;
}

PruneGoal goal_of(const Options& options) {
  return {.promise = options.promise.promise(Platform::x86_64),
          .sbsa_promise = options.promise.promise(Platform::sbsa),
          .keep = parse_keep(options.keep),
          .recompress = options.recompress,
          .allow_partial = options.allow_partial};
}

/// Returns an absolute path that has a file name, even if `path` is "." or ends with a slash.
fs::path with_file_name(const fs::path& path) {
  const fs::path normal = fs::absolute(path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

/// Throws InputError if writing to `output` would change the input, or replace a folder's content.
void check_output(const Options& options, const fs::path& output) {
  if (std::error_code ignored; fs::equivalent(options.path, output, ignored)) {
    throw InputError("the output would overwrite the input", "pass a different path to -o");
  }
  if (fs::is_other(output)) {
    throw InputError(formatted("{} is not a file or a folder", output.string()),
                     "pass a different path to -o");
  }
  if (!fs::is_directory(options.path)) {
    return;
  }
  if (is_within(fs::weakly_canonical(fs::absolute(output)), fs::canonical(options.path))) {
    throw InputError("the output would be inside the input folder", "pass a different path to -o");
  }
  if (fs::exists(output) && !(fs::is_directory(output) && fs::is_empty(output))) {
    throw InputError(formatted("{} already exists", output.string()),
                     "remove it, or pass a different path to -o");
  }
}

/// Prints the report's notes, and the reason why the copy must not be written if there is one. Returns true
/// if the copy may be written.
bool accept(const PruneReport& report, const std::string& path) {
  if (report.binaries.empty() && report.notes.size() == 1 && report.notes.front().name == path &&
      report.notes.front().kind == PruneNote::Kind::nvidia_library) {
    throw InputError(formatted("{} is one of NVIDIA's libraries, whose license forbids modifying it", path),
                     "ship it as it is, or link its static version and prune that");
  }
  print_note(render_prune_notes(report.notes));
  if (const PrunedBinary* binary = report.find_loss(); binary != nullptr && binary->loss) {
    print_error(formatted("{}: {}", binary->name, describe_loss(*binary->loss, "leave out --keep")));
    return false;
  }
  if (!report.has_wanted_code()) {
    print_error(formatted("{}: it has no device code for the requested GPUs", path));
    return false;
  }
  return true;
}

ExitCode prune_with_nvprune(const Options& options, const fs::path& output, const std::stop_token& stop) {
  if (options.recompress || options.split) {
    throw InputError(
        formatted("{} is pruned with nvprune, which cannot do --recompress or --split", options.path));
  }
  const PromisePolicy policy(goal_of(options));
  worker::PruneOutcome outcome;
  try {
    const File file = File::open(options.path);
    outcome =
        worker::prune_and_verify({.nvprune = find_nvprune(options),
                                  .input = options.path,
                                  .output = output,
                                  .keep = parse_keep(options.keep),
                                  .promise = policy.promise_for(Binary(Bytes(file), DataSearch::never))},
                                 nullptr, stop);
  } catch (const InputError& error) {
    throw InputError(formatted("{}: {}", options.path, error.what()), error.fix());
  }
  if (!outcome.written) {
    print_error(formatted("{}: {}", options.path,
                          outcome.loss ? describe_loss(*outcome.loss, "leave out --keep")
                                       : "it has no device code for the requested GPUs"));
    return ExitCode::failed;
  }
  outcome.written->file = output;
  print_result(render_pruned_file(*outcome.written));
  return ExitCode::passed;
}

ExitCode prune_to_one_output(const Options& options, const std::stop_token& stop) {
  fs::path output = options.output;
  if ((fs::is_directory(output) || !output.has_filename()) && !fs::is_directory(options.path)) {
    output /= fs::path(options.path).filename();
  }
  check_output(options, output);
  fs::create_directories(with_file_name(output).parent_path());
  if (!options.nvprune.empty() || worker::requires_nvprune(options.path)) {
    return prune_with_nvprune(options, output, stop);
  }
  const fs::path destination = with_file_name(output);
  const PrunedCopy copy({.path = options.path, .name = options.path}, destination.parent_path(),
                        PromisePolicy(goal_of(options)), stop);
  const PruneReport& report = copy.report();
  if (!accept(report, options.path)) {
    return ExitCode::failed;
  }
  copy.commit(destination);
  print_result(render_pruned_file({.file = output,
                                   .size_before = total_size(options.path),
                                   .size_after = total_size(destination),
                                   .kept = report.kept()}) +
               render_pruned_binaries(report, options.path));
  return ExitCode::passed;
}

/// Returns the goal for each GPU generation, with the generation's label.
std::vector<std::pair<std::string, PruneGoal>> split_goal(const PruneGoal& whole) {
  const std::vector<GenerationPromise> x86_64 = split_by_generation(whole.promise);
  std::vector<std::pair<std::string, PruneGoal>> goals;
  for (const auto& [label, sbsa_promise] : split_by_generation(whole.sbsa_promise.value_or(whole.promise))) {
    const auto same = std::ranges::find(x86_64, label, &GenerationPromise::label);
    PruneGoal& goal = goals.emplace_back(label, whole).second;
    goal.promise = same == x86_64.end() ? Promise() : same->promise;
    goal.sbsa_promise = sbsa_promise;
  }
  return goals;
}

/// Returns the path of one generation's output. Only a wheel can have another name than the input, since
/// programs find a library by its name.
fs::path split_output(const Options& options, const std::string& label) {
  const std::string name = with_file_name(options.path).filename();
  if (name.ends_with(".whl") && !fs::is_directory(options.path)) {
    return fs::path(options.output) / labelled_wheel_name(name, label);
  }
  return fs::path(options.output) / label / name;
}

ExitCode prune_by_generation(const Options& options, const std::stop_token& stop) {
  if (!options.nvprune.empty() || worker::requires_nvprune(options.path)) {
    return prune_with_nvprune(options, options.output, stop);
  }
  const PruneGoal whole = goal_of(options);
  if (!whole.keep.empty()) {
    throw InputError("--split chooses the archs for each generation, so it cannot be used with --keep");
  }
  if (fs::exists(options.output) && !fs::is_directory(options.output)) {
    throw InputError(formatted("{} is not a folder", options.output), "with --split, pass a folder to -o");
  }
  const fs::path folder = with_file_name(options.output);
  fs::create_directories(folder.parent_path());
  std::list<PrunedCopy> copies;
  std::vector<SplitOutput> outputs;
  PruneReport combined;
  for (const auto& [label, goal] : split_goal(whole)) {
    const fs::path output = split_output(options, label);
    check_output(options, output);
    const PruneReport& report =
        copies
            .emplace_back(PruneInput{.path = options.path, .name = options.path, .wheel_label = label},
                          fs::exists(folder) ? folder : folder.parent_path(), PromisePolicy(goal), stop)
            .report();
    std::ranges::copy(report.binaries, std::back_inserter(combined.binaries));
    for (const PruneNote& note : report.notes) {
      add_unique(combined.notes, note);
    }
    outputs.push_back({.generation = label, .kept = report.kept()});
    if (report.has_wanted_code()) {
      outputs.back().path = output;
    }
  }
  if (!accept(combined, options.path)) {
    return ExitCode::failed;
  }
  auto copy = copies.begin();
  for (SplitOutput& output : outputs) {
    if (output.path.empty()) {
      print_warning(formatted("{} has no device code for {}, which therefore gets no output", options.path,
                              output.generation));
    } else {
      fs::create_directories(output.path.parent_path());
      copy->commit(output.path);
      output.size = total_size(output.path);
    }
    ++copy;
  }
  print_result(render_split(outputs, options.path, total_size(options.path)));
  return ExitCode::passed;
}

ExitCode prune(const Options& options) {
  if (options.promise.promise(Platform::x86_64).devices().empty()) {
    throw InputError("prune needs to know which GPUs to support",
                     "list the GPUs with --gpu, or pass --future");
  }
  if (options.output.empty()) {
    throw InputError("-o needs a path");
  }
  const Interrupts interrupts;
  try {
    return options.split ? prune_by_generation(options, interrupts.first())
                         : prune_to_one_output(options, interrupts.first());
  } catch (const ReadStopped&) {
    print_error("interrupted; nothing was written");
    return ExitCode::incomplete;
  }
}

}  // namespace

void add_prune(Command program) {
  Command command =
      program.add("prune", "Remove the device code that your GPUs do not need, and verify the result");
  Options& options = command.set_action(prune);
  command.required("PATH", "", &options.path, "A library, executable, object, fatbin, DLL, wheel or folder");
  command.required("-o,--output", "PATH", &options.output,
                   "Where to write the pruned copy; nothing is written if verification fails");
  options.promise.declare(command);
  command.option("--keep", "LIST", &options.keep,
                 "The archs to keep, such as sm_70,compute_75 (default: those that --gpu and --future need)");
  command.option("--allow-partial", "GLOB", &options.allow_partial,
                 "Keep these kernels recognizable for 'audit --allow-partial' (repeatable)");
  command.flag("--recompress", options.recompress,
               "Store the kept code with zstd, if --driver can read that");
  command.flag("--split", options.split, "Write one copy for each GPU generation into the output folder");
  command.option("--nvprune", "FILE", &options.nvprune,
                 "Prune a static library with this nvprune (default: only NVIDIA's libraries use one)");
}

}  // namespace gpumatrix::cli

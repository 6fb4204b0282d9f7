#include "worker/toolkit/nvprune.hpp"

#include "core/binary/nvidia_libraries.hpp"
#include "core/binary/object/ar.hpp"
#include "core/binary/object/elf.hpp"
#include "core/cuda/arch_flags.hpp"
#include "core/files/scratch.hpp"
#include "core/process/process.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::worker {
namespace {

constexpr Duration nvprune_time_limit = std::chrono::minutes(30);

/// Writes the pruned file to `output`, from the cache if possible. Returns any messages that nvprune printed.
/// If there are any, the file is not cached, so that later builds see the messages too.
std::string run_nvprune(const PruneRequest& request, const Targets& keep, const fs::path& output,
                        const std::stop_token& stop) {
  Strings arguments = gencode_flags(keep);
  Digest cache_key;
  if (request.cache != nullptr) {
    cache_key = Digest::of(cached_file_digest(request.nvprune).text() +
                           cached_file_digest(request.input).text() + join(arguments, " "));
    if (request.cache->copy_out_derived(cache_key, output)) {
      return {};
    }
  }
  arguments.insert(arguments.begin(), {request.nvprune, fs::absolute(request.input), "-o", output});
  const Captured run = capture({.arguments = arguments, .time_limit = nvprune_time_limit}, stop);
  throw_if_read_stopped(stop);
  if (!run.exit.succeeded() || !fs::exists(output)) {
    throw InputError(formatted("{} failed: {}", request.nvprune.string(), run.failure_message()),
                     "use the nvprune of the toolkit that the file comes from");
  }
  if (!run.errors.empty() || !run.output.empty()) {
    return run.failure_message();
  }
  if (request.cache != nullptr) {
    request.cache->add_derived(cache_key, output);
  }
  return {};
}

}  // namespace

PruneOutcome prune_and_verify(const PruneRequest& request, FatbinOrigins* origins,
                              const std::stop_token& stop) {
  const File input = File::open(request.input);
  Binary before(Bytes(input, stop), DataSearch::never);
  const std::string magic = input.read_at(0, ar_magic.size());
  const bool is_archive = magic == ar_magic;
  if (!is_archive && (!magic.starts_with(elf_magic) || before.is_linked() || before.machines().empty())) {
    throw InputError("nvprune takes only static libraries and objects");
  }
  const Targets keep = request.keep.empty() ? targets_to_keep(before, request.promise) : request.keep;
  if (keep.empty() || before.fatbins().empty()) {
    return {};
  }

  // Write to a scratch folder next to the output. The pruned file is renamed into place only after it has
  // been checked against the promised GPUs.
  const ScratchFolder scratch(fs::absolute(request.output).parent_path(), ".pruning");
  const fs::path pruned = scratch.path() / (is_archive ? "pruned.a" : "pruned.o");
  PruneOutcome outcome{.nvprune_messages = run_nvprune(request, keep, pruned, stop)};
  const File output = File::open(pruned);
  Binary after(Bytes(output, stop), DataSearch::never);
  outcome.loss = find_prune_loss(before, after, request.promise);
  if (outcome.loss && !request.force) {
    return outcome;
  }

  const Targets kept = targets_in(after);
  Targets removed = targets_in(before);
  std::erase_if(removed, [&](const Target& target) { return contains(kept, target); });
  outcome.written = {.file = request.input.filename(),
                     .size_before = input.size(),
                     .size_after = output.size(),
                     .kept = kept,
                     .removed = removed};
  if (origins != nullptr) {
    origins->add_pruned(request.input.filename(), before, after);
  }
  fs::rename(pruned, request.output);
  return outcome;
}

bool requires_nvprune(const fs::path& path) {
  return is_nvidia_library(path.filename().string()) && fs::is_regular_file(path) &&
         File::open(path).read_at(0, ar_magic.size()) == ar_magic;
}

}  // namespace gpumatrix::worker

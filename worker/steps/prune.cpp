#include "worker/steps/prune.hpp"

#include "core/cuda/arch_flags.hpp"
#include "core/text/format.hpp"
#include "core/text/glob.hpp"
#include "worker/process/process.hpp"
#include "worker/steps/job_ended.hpp"

namespace gpumatrix::worker {
namespace {

constexpr Duration nvprune_time_limit = std::chrono::minutes(30);

[[noreturn]] void fail(const PruneRule& rule, const std::string& detail) {
  throw JobEnded(JobState::failed, reason::prune,
                 formatted("the pruning rule on line {}: {}", rule.line, detail));
}

/// The last rule that matches each file.
std::map<std::string, const PruneRule*> assign_rules(std::span<const PruneRule> rules, PruneScope scope,
                                                     const Strings& files, const Toolkit& toolkit) {
  std::map<std::string, const PruneRule*> assigned;
  for (const PruneRule& rule : rules) {
    for (const std::string& glob : rule.scope == scope ? rule.globs : Strings()) {
      bool matched = false;
      for (const std::string& file : files) {
        if (path_glob_matches(glob, file)) {
          assigned[file] = &rule;
          matched = true;
        }
      }
      if (!matched) {
        fail(rule,
             scope == PruneScope::artifacts
                 ? formatted("'{}' matches none of the build's artifacts", glob)
                 : formatted("'{}' matches no library of the toolkit in {}", glob, toolkit.root.string()));
      }
    }
  }
  return assigned;
}

void prune_file(const PruneRule& rule, const fs::path& folder, const std::string& file,
                const Toolkit& toolkit, AttemptFacts& facts, const std::stop_token& stop) {
  if (rule.keep == Keep::promised) {
    fail(rule, "this worker cannot work out 'keep: auto'; list the archs to keep");
  }
  if (!file.ends_with(".a") && !file.ends_with(".o")) {
    fail(rule, formatted("nvprune takes only static libraries and objects, not {}", file));
  }
  const fs::path path = folder / file;
  const fs::path pruned = path.string() + ".pruned" + path.extension().string();
  Strings arguments = gencode_flags(rule.targets);
  arguments.insert(arguments.begin(), {toolkit.nvprune, path, "-o", pruned});
  const Captured run = capture({.arguments = arguments, .time_limit = nvprune_time_limit}, stop);
  if (!run.exit.succeeded() || !fs::exists(pruned)) {
    fail(rule, formatted("{} failed on {}: {}", toolkit.nvprune.string(), file, run.complaint()));
  }
  if (!run.errors.empty() || !run.output.empty()) {
    facts.warnings.push_back(formatted("{}: {}", file, run.complaint()));
  }
  facts.pruned.push_back({.file = file,
                          .size_before = static_cast<std::int64_t>(fs::file_size(path)),
                          .size_after = static_cast<std::int64_t>(fs::file_size(pruned))});
  fs::rename(pruned, path);
}

}  // namespace

Strings prune_files(std::span<const PruneRule> rules, PruneScope scope, const fs::path& folder,
                    const Strings& files, const Toolkit& toolkit, AttemptFacts& facts,
                    const std::stop_token& stop) {
  Strings replaced;
  for (const auto& [file, rule] : assign_rules(rules, scope, files, toolkit)) {
    if (rule->keep != Keep::all) {
      prune_file(*rule, folder, file, toolkit, facts, stop);
      replaced.push_back(file);
    }
  }
  return replaced;
}

}  // namespace gpumatrix::worker

#include "worker/steps/prune.hpp"

#include "core/prune/path_pruner.hpp"
#include "core/prune/promise_policy.hpp"
#include "core/text/format.hpp"
#include "core/text/glob.hpp"
#include "worker/steps/phase_error.hpp"
#include "worker/toolkit/nvprune.hpp"

namespace gpumatrix::worker {
namespace {

std::string rule_message(const PruneRule& rule, const std::string& detail) {
  return formatted("the pruning rule on line {}: {}", rule.line, detail);
}

[[noreturn]] void fail(const PruneRule& rule, const std::string& detail) {
  throw PhaseError(FailureKind::prune, rule_message(rule, detail));
}

std::string describe_error(const InputError& error) {
  return formatted("{}{}{}", error.what(), error.fix().empty() ? "" : "; ", error.fix());
}

}  // namespace

Strings Pruner::prune_libraries(const fs::path& folder, const Strings& libraries, FatbinOrigins& origins) {
  Strings replaced;
  for (const auto& [name, rule] : assign_rules(PruneScope::libraries, libraries)) {
    if (rule->keep != Keep::all && run_nvprune(*rule, folder / name, name, &origins)) {
      replaced.push_back(name);
    }
  }
  return replaced;
}

void Pruner::prune_artifacts(const fs::path& folder, const Strings& artifacts, const FatbinOrigins* origins) {
  // A file with several names, such as libfoo.so and libfoo.so.1, is pruned once, and its links stay links.
  std::map<fs::path, std::pair<std::string, const PruneRule*>> files;
  for (const auto& [name, rule] : assign_rules(PruneScope::artifacts, artifacts)) {
    auto& assigned = files.try_emplace(fs::canonical(folder / name), name, rule).first->second;
    if (rule > assigned.second) {
      assigned = {name, rule};
    }
  }
  std::vector<PruneNote> notes;
  for (const auto& [path, assigned] : files) {
    const auto& [name, rule] = assigned;
    if (rule->keep == Keep::all) {
      continue;
    }
    if (requires_nvprune(path) && !toolkit_.nvprune.empty()) {
      run_nvprune(*rule, path, name, nullptr);
    } else {
      std::ranges::move(prune_artifact(*rule, path, name, origins), std::back_inserter(notes));
    }
  }
  for (const std::string& note : describe_notes(notes)) {
    facts_.warnings.push_back("pruning: " + note);
  }
}

std::map<std::string, const PruneRule*> Pruner::assign_rules(PruneScope scope, const Strings& files) const {
  std::map<std::string, const PruneRule*> assigned;
  for (const PruneRule& rule : build_.prune) {
    if (rule.scope != scope) {
      continue;
    }
    for (const std::string& glob : rule.globs) {
      bool matched = false;
      for (const std::string& file : files) {
        // A glob that matches a folder applies to all artifacts in it.
        if (path_glob_matches(glob + "/**", file)) {
          assigned[file] = &rule;
          matched = true;
        }
      }
      if (matched) {
        continue;
      }
      if (scope == PruneScope::artifacts) {
        fail(rule, formatted("'{}' matches none of the build's artifacts", glob));
      }
      fail(rule, formatted("'{}' matches no library of the toolkit in {}", glob, toolkit_.root.string()));
    }
  }
  return assigned;
}

bool Pruner::run_nvprune(const PruneRule& rule, const fs::path& path, const std::string& name,
                         FatbinOrigins* origins) {
  const PruneRequest request{.nvprune = toolkit_.nvprune,
                             .input = path,
                             .output = path,
                             .keep = rule.targets,
                             .promise = build_.promise,
                             .force = build_.force,
                             .cache = rule.scope == PruneScope::libraries ? cache_ : nullptr};
  PruneOutcome outcome;
  try {
    outcome = prune_and_verify(request, origins, stop_);
  } catch (const InputError& error) {
    fail(rule, formatted("{}: {}", name, describe_error(error)));
  }
  if (outcome.loss) {
    report_loss(rule, name, *outcome.loss);
  } else if (!outcome.nvprune_messages.empty()) {
    facts_.warnings.push_back(formatted("{}: {}", name, outcome.nvprune_messages));
  }
  if (!outcome.written) {
    return false;
  }
  outcome.written->file = name;
  facts_.pruned.push_back(*outcome.written);
  return true;
}

std::vector<PruneNote> Pruner::prune_artifact(const PruneRule& rule, const fs::path& path,
                                              const std::string& name, const FatbinOrigins* origins) {
  const PromisePolicy policy({.promise = build_.promise,
                              .keep = rule.targets,
                              .recompress = rule.recompress,
                              .allow_partial = build_.allow_partial,
                              .toolkit = origins});
  try {
    const PrunedCopy copy({.path = path, .name = name, .origin = FileOrigin::found}, path.parent_path(),
                          policy, stop_);
    const PruneReport& report = copy.report();
    if (const PrunedBinary* binary = report.find_loss(); binary != nullptr && binary->loss) {
      report_loss(rule, binary->name, *binary->loss);
    }
    // A file with no code for the promised GPUs stays as it is, so that the audit can say what it has.
    if (report.has_wanted_code()) {
      const std::int64_t size_before = total_size(path);
      if (report.is_changed) {
        copy.commit(path);
      }
      facts_.pruned.push_back({.file = name,
                               .size_before = size_before,
                               .size_after = total_size(path),
                               .kept = report.kept(),
                               .removed = report.removed()});
    }
    return report.notes;
  } catch (const InputError& error) {
    fail(rule, describe_error(error));
  }
}

void Pruner::report_loss(const PruneRule& rule, const std::string& name, const PruneLoss& loss) {
  const std::string message = formatted("{}: {}", name, describe_loss(loss, "write 'keep: auto'"));
  if (!build_.force) {
    fail(rule, message);
  }
  facts_.warnings.push_back(rule_message(rule, message));
}

}  // namespace gpumatrix::worker

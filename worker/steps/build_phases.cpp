#include "worker/steps/build_phases.hpp"

#include <set>

#include "core/binary/audit/findings.hpp"
#include "core/binary/audit/gate.hpp"
#include "core/binary/audit/repackaging.hpp"
#include "core/files/paths.hpp"
#include "core/files/read_watch.hpp"
#include "core/protocol/caveats.hpp"
#include "core/protocol/requirements.hpp"
#include "core/text/format.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/inventory_file.hpp"
#include "worker/steps/phase_error.hpp"
#include "worker/steps/prune.hpp"
#include "worker/steps/time_limit.hpp"
#include "worker/toolkit/ptxas.hpp"

namespace gpumatrix::worker {
namespace {

constexpr std::string_view audit_warning_prefix = "audit: ";

/// Returns the names of all of the toolkit's libraries, or an empty list if the entry prunes no library.
Strings prunable_libraries(const JobSpec& spec, const Shell& shell) {
  Strings names;
  if (prunes_libraries(spec)) {
    for (const fs::path& library : entries_matching(shell.view().libraries(), "*.*")) {
      names.push_back(library.filename());
    }
  }
  return names;
}

/// Copies the exit code, tool versions, pruning results and warnings of a reused build into `facts`. Returns
/// the paths of that build's artifacts.
Strings adopt_earlier_build(const EarlierBuild& earlier, ExecutionFacts& facts) {
  facts.exit = ScriptExit{.code = earlier.exit_code};
  facts.nvcc = earlier.nvcc;
  facts.host_compiler = earlier.host_compiler;
  facts.pruned = earlier.pruned;
  facts.links = earlier.links;
  facts.only_repackaged = earlier.only_repackaged;
  for (const std::string& warning : earlier.warnings) {
    // The artifacts are audited again, perhaps for other GPUs.
    if (!warning.starts_with(audit_warning_prefix)) {
      add_unique(facts.warnings, warning);
    }
  }
  Strings paths;
  std::ranges::transform(earlier.artifacts, std::back_inserter(paths), &Artifact::path);
  return paths;
}

/// Records which host compilers the entry's CUDA compiler ran with. Clears `facts.nvcc` if it never ran.
/// Builds often bypass it, because many Makefiles hard-code /usr/local/cuda.
void record_compilers_used(const ToolkitView& view, const HostCompiler& host, ExecutionFacts& facts) {
  const Strings compilers = view.compilers_used();
  if (compilers.empty()) {
    facts.nvcc.clear();
  }
  if (compilers != Strings{host.path}) {
    facts.host_compiler = join(compilers, ", ");
  }
}

/// Runs the build's script, and returns true if it succeeded. Sets `artifacts` to the paths of its artifacts.
bool run_build_script(const Assignment& assignment, const ExecutionSite& site, const Shell& shell,
                      Strings& artifacts, ExecutionFacts& facts, const std::stop_token& stop) {
  const Strings& globs = assignment.spec.build.artifacts;
  const fs::path source = site.job_directory.source();
  if (site.tools.host != nullptr) {
    facts.host_compiler = site.tools.host->compiler.text();
  }
  const PrebuiltArtifacts prebuilt(globs, source, assignment.inputs);
  facts.exit = shell.run_script(stop);
  if (!facts.exit || !facts.exit->succeeded()) {
    return false;
  }
  if (site.tools.toolkit != nullptr && site.tools.host != nullptr) {
    record_compilers_used(shell.view(), *site.tools.host, facts);
  }
  if (!globs.empty()) {
    reclaim_source(site.job_directory);
    artifacts = find_artifacts(globs, source);
    std::ranges::move(skipped_folder_warnings(globs, source), std::back_inserter(facts.warnings));
    if (const auto stale = prebuilt.first_unchanged()) {
      facts.warnings.push_back(stale_artifact_message(*stale));
    }
  }
  return true;
}

/// Returns the artifacts that resolve to the same file as an earlier artifact, like libfoo.so and
/// libfoo.so.1.
Strings find_duplicate_artifacts(const Strings& artifacts, const fs::path& source) {
  Strings links;
  std::set<fs::path> seen;
  for (const std::string& path : artifacts) {
    if (!seen.insert(fs::canonical(source / path)).second) {
      links.push_back(path);
    }
  }
  return links;
}

/// Returns the requirements that the audit checks the artifacts against. An arch that was pruned from the
/// artifacts is not required, although the entry declares it.
Gate gate_for(const JobSpec& spec, const Targets& targets, const Strings& artifacts,
              const std::vector<PrunedFile>& pruned) {
  Targets pruned_away;
  for (const PrunedFile& file : pruned) {
    if (contains(artifacts, file.file)) {
      pruned_away.insert(pruned_away.end(), file.removed.begin(), file.removed.end());
    }
  }
  Gate gate{.promise = spec.build.promise,
            .platform = spec.platform,
            .declared = targets,
            .max_size_bytes = spec.build.max_size_bytes,
            .allow_partial = spec.build.allow_partial,
            .one_of = spec.build.one_of};
  std::erase_if(gate.declared, [&](const Target& target) {
    return contains(pruned_away, Target{.kind = target.kind, .arch = target.arch, .source = target.arch});
  });
  return gate;
}

/// Adds the audit's warnings to the job's: at most one for each file and kind, and then the first few about
/// kernels. Unread code is left out, because it becomes a caveat.
void add_audit_warnings(const BuildAudit& audit, Strings& warnings) {
  constexpr std::size_t max_warnings = 10;
  std::set<std::pair<std::string, std::string>> reported;
  for (const AuditFinding& finding : audit.findings) {
    if (finding.severity != AuditSeverity::warning || finding.code == audit_code::not_inspected ||
        is_about_kernels(finding.code)) {
      continue;
    }
    if (reported.size() < max_warnings && reported.emplace(finding.path, finding.code).second) {
      warnings.push_back(formatted("{}{}", audit_warning_prefix, describe_finding(finding)));
    }
  }
  const std::size_t listed = std::min(audit.kernel_warnings.size(), max_warnings);
  for (const std::string& warning : std::span(audit.kernel_warnings).first(listed)) {
    warnings.push_back(formatted("{}{}", audit_warning_prefix, warning));
  }
  if (audit.kernel_warnings.size() > listed) {
    warnings.push_back(formatted("{}the job's audit has {} about kernels", audit_warning_prefix,
                                 count_of(audit.kernel_warnings.size() - listed, "more warning")));
  }
}

/// Runs the phases of a build: pruning libraries, the script, pruning artifacts and the
/// audit.
class BuildPhases {
public:
  BuildPhases(const ExecutionRequest& request, const ExecutionSite& site, const Shell& shell,
              ExecutionFacts& facts, const std::stop_token& stop)
      : request_(request),
        spec_(request.assignment.spec),
        site_(site),
        shell_(shell),
        facts_(facts),
        stop_(stop),
        libraries_(prunable_libraries(spec_, shell)) {}

  void run() {
    // FatbinOrigins tells the audit which fatbins come from the toolkit's libraries, and pruning a library
    // adds records to it. Other jobs share the toolkit's FatbinOrigins, so this job modifies a copy.
    if (!libraries_.empty() && !spec_.build.artifacts.empty()) {
      pruned_origins_ = toolkit_origins();
    }
    const fs::path library_folder = spec_.has_toolkit() ? shell_.view().libraries() : fs::path();
    const ReadWatch pruned_libraries(
        library_folder, spec_.has_toolkit()
                            ? pruner(stop_).prune_libraries(library_folder, libraries_, pruned_origins_)
                            : Strings());
    if (request_.opens_shell) {
      facts_.exit = shell_.run_script(stop_);
      return;
    }
    const auto started = std::chrono::steady_clock::now();
    const Strings artifacts =
        request_.reuse ? adopt_earlier_build(*request_.reuse, facts_) : compile(pruned_libraries);
    if (!artifacts.empty()) {
      prune_and_audit(artifacts, std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started));
      facts_.artifacts = artifacts;
    }
  }

private:
  [[nodiscard]] const FatbinOrigins& toolkit_origins() const {
    return site_.libraries.origins_of(*site_.tools.toolkit, spec_.platform);
  }
  /// Returns the origins of the libraries that the build may have linked. There are none without a toolkit.
  [[nodiscard]] const FatbinOrigins& origins() const {
    return libraries_.empty() && spec_.has_toolkit() ? toolkit_origins() : pruned_origins_;
  }

  /// The entry must have a toolkit.
  Pruner pruner(const std::stop_token& stop) {
    return {spec_.build, *site_.tools.toolkit, site_.files, facts_, stop};
  }

  /// Runs the script. Returns the paths of its artifacts, or an empty list if it failed.
  Strings compile(const ReadWatch& pruned_libraries) {
    // Read the inputs first, because the script may move or change them.
    Strings inputs;
    if (spec_.has_toolkit()) {
      std::ranges::transform(request_.assignment.inputs, std::back_inserter(inputs), &Artifact::path);
    }
    const RepackagingCheck repackaging(site_.job_directory.source(), inputs, stop_);
    Strings artifacts;
    if (!run_build_script(request_.assignment, site_, shell_, artifacts, facts_, stop_)) {
      return {};
    }
    if (spec_.has_toolkit() && facts_.nvcc.empty()) {
      facts_.only_repackaged =
          repackaging.has_input_code() && repackaging.adds_no_code(artifacts, origins(), stop_);
      if (!facts_.only_repackaged) {
        facts_.warnings.push_back(toolkit_unused_message(spec_.compiler));
      }
    }
    if (pruned_libraries.was_never_opened()) {
      facts_.warnings.emplace_back(
          "the build read none of the pruned libraries; if it links them, make it find "
          "them through CUDA_HOME, nvcc or CMake instead of a hard-coded path");
    }
    return artifacts;
  }

  /// Returns the assembler that rehearses JIT compilation. It gets only half of the time that is left, so
  /// that a build with a lot of PTX gets a warning instead of running out of time.
  [[nodiscard]] std::optional<PtxAssembler> assembler(Duration time_left, const std::stop_token& stop) const {
    if (!spec_.build.rehearse_jit || site_.tools.toolkit == nullptr) {
      return std::nullopt;
    }
    constexpr int default_threads = 4;
    const PtxasLimits limits{.scratch = site_.job_directory.host_path(),
                             .deadline = std::chrono::steady_clock::now() + time_left / 2,
                             .threads = spec_.resources.cpus > 0 ? spec_.resources.cpus : default_threads};
    return make_ptx_assembler(*site_.tools.toolkit, limits, site_.files, stop);
  }

  /// `used` is the part of the job's time limit that the script has taken.
  void prune_and_audit(const Strings& artifacts, Duration used) {
    const fs::path source = site_.job_directory.source();
    // The job's time limit covers the script, pruning the artifacts and the audit. It does not cover
    // origins(), which has to read all of the toolkit's static libraries on its first call.
    const FatbinOrigins* library_origins = spec_.build.audit ? &origins() : nullptr;
    const TimeLimit limit(spec_.script.timeout - used, stop_);
    try {
      if (!request_.reuse) {
        if (spec_.has_toolkit()) {
          pruner(limit.token()).prune_artifacts(source, artifacts, library_origins);
        }
        facts_.links = find_duplicate_artifacts(artifacts, source);
      }
      if (library_origins != nullptr) {
        Strings distinct;
        std::ranges::set_difference(artifacts, facts_.links, std::back_inserter(distinct));
        Gate gate = gate_for(spec_, shell_.targets(), artifacts, facts_.pruned);
        gate.assembler = assembler(spec_.script.timeout - used, limit.token());
        const BuildAudit audit = audit_artifacts(source, distinct, gate, *library_origins, limit.token());
        add_audit_warnings(audit, facts_.warnings);
        write_inventory(audit.inventory, site_.job_directory, facts_);
        facts_.audit = static_cast<const AuditReport&>(audit);
        facts_.toolkit_fatbins = audit.toolkit_fatbins;
      }
    } catch (const ReadStopped&) {
      throw PhaseError(FailureKind::timeout,
                       formatted("ran past its time limit of {} while its artifacts were pruned and audited",
                                 format_duration(spec_.script.timeout)));
    }
  }

  const ExecutionRequest& request_;
  const JobSpec& spec_;
  const ExecutionSite& site_;
  const Shell& shell_;
  ExecutionFacts& facts_;
  const std::stop_token& stop_;
  /// The names of the toolkit's libraries, if the entry prunes any of them.
  Strings libraries_;
  FatbinOrigins pruned_origins_;
};

}  // namespace

void run_build_phases(const ExecutionRequest& request, const ExecutionSite& site, const Shell& shell,
                      ExecutionFacts& facts, const std::stop_token& stop) {
  BuildPhases(request, site, shell, facts, stop).run();
}

}  // namespace gpumatrix::worker

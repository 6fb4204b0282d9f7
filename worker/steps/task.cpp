#include "worker/steps/task.hpp"

#include <set>

#include "core/binary/gate.hpp"
#include "core/files/paths.hpp"
#include "core/protocol/needs.hpp"
#include "core/text/format.hpp"
#include "worker/gpu/device_nodes.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/job_ended.hpp"
#include "worker/steps/job_environment.hpp"
#include "worker/steps/outcome.hpp"
#include "worker/steps/prune.hpp"
#include "worker/steps/read_watch.hpp"

namespace gpumatrix::worker {
namespace {

class Task {
public:
  Task(const TaskOrder& order, const TaskSite& site, std::stop_token stop)
      : order_(order),
        spec_(order.assignment.spec),
        site_(site),
        enclosure_(site.enclosure),
        toolkit_(site.tools.toolkit),
        facts_(toolkit_ != nullptr && !spec_.cell.cuda ? toolkit_->facts : toolkit_facts(spec_.cuda)),
        targets_(job_targets(spec_, facts_, order.gpus)),
        stop_(std::move(stop)) {
    if (toolkit_ != nullptr) {
      result_.nvcc = toolkit_->info.version.text();
      const ToolkitView::Place place{
          .folder = enclosure_.outside(), .seen_as = enclosure_.inside(), .shelf = enclosure_.shelf()};
      view_ = std::make_unique<ToolkitView>(*toolkit_, site.tools.host, spec_, place, site.compile_cache);
      if (view_->is_shared()) {
        enclosure_.mount_read_only(view_->folder(), ToolkitView::folder_name);
      }
    }
  }

  TaskResult run() {
    try {
      spec_.kind == JobKind::build ? build() : run_script();
    } catch (const JobEnded& ended) {
      static_cast<Status&>(result_) = ended.status();
    }
    return result_;
  }

private:
  [[nodiscard]] Command prepare_script() const {
    const Assignment& assignment = order_.assignment;
    write_file(enclosure_.outside() / "script", spec_.script.run + "\n");
    Environment inherited = site_.inherited;
    enclosure_.adapt(inherited);
    Command command{
        .arguments = {"bash", "-eo", "pipefail", enclosure_.inside() / "script"},
        .folder = enclosure_.inside() / "source",
        .environment = job_environment(inherited, assignment, facts_, targets_, enclosure_.scratch()),
        .time_limit = spec_.script.timeout};
    if (view_) {
      view_->apply_to(command.environment);
    }
    add_library_folders(command.environment, assignment.inputs, command.folder);
    for (const auto& [name, value] : order_.secrets) {
      command.environment[name] = value;
    }
    enclosure_.confine(command, device_nodes_for(assignment.gpus), assignment.private_paths);
    return command;
  }

  void run_script() {
    if (stop_.stop_requested()) {
      return;
    }
    const Exit exit = run_process(prepare_script(), stop_, site_.on_output);
    record_exit(result_, exit, spec_.script);
    result_.stuck = exit.stuck.valid();
    if (result_.stuck) {
      result_.warnings.emplace_back("some of its processes could not be killed");
    }
  }

  void build() {
    Pruner pruner(spec_.build, *toolkit_, site_.files, result_, stop_);
    const Strings libraries = library_names();
    // Pruning adds to the toolkit's origins, which other jobs share.
    Origins own = libraries.empty() || spec_.build.artifacts.empty() ? Origins() : toolkit_origins();
    const ReadWatch pruned_libraries(
        view_->libraries(), pruner.prune(PruneScope::libraries, view_->libraries(), libraries, &own));
    const Strings artifacts = order_.reuse ? reuse(*order_.reuse) : make(pruner, pruned_libraries);
    if (!artifacts.empty()) {
      audit(artifacts, libraries.empty() ? toolkit_origins() : own);
    }
    for (const std::string& path : artifacts) {
      result_.artifacts.push_back({.path = path});
    }
  }

  [[nodiscard]] const Origins& toolkit_origins() const {
    return site_.libraries.origins_of(*toolkit_, spec_.platform);
  }

  Strings reuse(const EarlierBuild& earlier) {
    Strings warnings = std::move(result_.warnings);
    static_cast<AttemptFacts&>(result_) = static_cast<const AttemptFacts&>(earlier);
    std::ranges::for_each(warnings,
                          [&](const std::string& warning) { add_unique(result_.warnings, warning); });
    result_.state = JobState::passed;
    Strings paths;
    std::ranges::transform(earlier.artifacts, std::back_inserter(paths), &Artifact::path);
    return paths;
  }

  /// Returns the artifacts, which are none if the script has failed.
  Strings make(Pruner& pruner, const ReadWatch& pruned_libraries) {
    const fs::path source = enclosure_.source();
    result_.host_compiler = site_.tools.host->compiler.text();
    const PrebuiltArtifacts prebuilt(spec_.build.artifacts, source);
    run_script();
    if (result_.state != JobState::passed) {
      return {};
    }
    record_tools_used();
    if (pruned_libraries.surely_unread()) {
      result_.warnings.emplace_back(
          "the build read none of the pruned libraries; if it links them, have it find "
          "them through CUDA_HOME, nvcc or CMake, and not by a fixed path");
    }
    if (!spec_.build.artifacts.empty()) {
      take_source_back(enclosure_);
    }
    Strings artifacts = find_artifacts(spec_.build.artifacts, source);
    std::ranges::move(warnings_of_search(spec_.build.artifacts, source),
                      std::back_inserter(result_.warnings));
    if (const auto stale = prebuilt.first_unwritten()) {
      result_.warnings.push_back(
          formatted("the artifact '{}' came with the source, and the build did not write it", *stale));
    }
    pruner.prune(PruneScope::artifacts, source, artifacts, nullptr);
    // libfoo.so and libfoo.so.1 are mostly links to one file, but each is stored as a file of its own.
    std::set<fs::path> seen;
    std::ranges::copy_if(artifacts, std::back_inserter(result_.links), [&](const std::string& path) {
      return !seen.insert(fs::canonical(source / path)).second;
    });
    return artifacts;
  }

  void audit(Strings artifacts, const Origins& origins) {
    Targets pruned_away;
    for (const PrunedFile& file : result_.pruned) {
      if (contains(artifacts, file.file)) {
        pruned_away.insert(pruned_away.end(), file.removed.begin(), file.removed.end());
      }
    }
    std::erase_if(artifacts,
                  [&](const std::string& path) { return std::ranges::binary_search(result_.links, path); });
    const BuildSpec& build = spec_.build;
    Gate gate{.promise = build.promise,
              .platform = spec_.platform,
              .declared = targets_,
              .max_size_bytes = build.max_size_bytes,
              .allow_partial = build.allow_partial};
    std::erase_if(gate.declared, [&](const Target& target) {
      return contains(pruned_away, Target{.kind = target.kind, .arch = target.arch, .source = target.arch});
    });
    record_audit(result_, audit_artifacts(enclosure_.source(), artifacts, gate, origins));
  }

  /// Many Makefiles name /usr/local/cuda, and then the entry's toolkit has built nothing.
  void record_tools_used() {
    const Strings compilers = view_->compilers_used();
    if (compilers.empty()) {
      result_.nvcc.clear();
      result_.warnings.emplace_back(
          "the build never ran the entry's nvcc; have it take nvcc from PATH, CUDACXX or CUDA_HOME");
    }
    if (compilers != Strings{site_.tools.host->path}) {
      result_.host_compiler = join(compilers, ", ");
    }
  }

  [[nodiscard]] Strings library_names() const {
    Strings names;
    if (prunes_libraries(spec_)) {
      for (const fs::path& library : entries_matching(view_->libraries(), "*.*")) {
        names.push_back(library.filename());
      }
    }
    return names;
  }

  const TaskOrder& order_;
  const JobSpec& spec_;
  const TaskSite& site_;
  Enclosure& enclosure_;
  const Toolkit* toolkit_;
  ToolkitFacts facts_;
  Targets targets_;
  std::stop_token stop_;
  std::unique_ptr<ToolkitView> view_;
  TaskResult result_;
};

}  // namespace

TaskResult do_task(const TaskOrder& order, const TaskSite& site, const std::stop_token& stop) {
  return Task(order, site, stop).run();
}

void take_source_back(const Enclosure& enclosure) {
  if (!fs::is_directory(fs::symlink_status(enclosure.source()))) {
    throw JobEnded(JobState::failed, reason::artifacts, "the job has removed or replaced its source folder");
  }
  enclosure.mend_links("source");
}

}  // namespace gpumatrix::worker

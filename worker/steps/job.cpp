#include "worker/steps/job.hpp"

#include <ranges>

#include "core/binary/gate.hpp"
#include "core/protocol/needs.hpp"
#include "core/text/format.hpp"
#include "worker/gpu/device_nodes.hpp"
#include "worker/isolation/enclosure.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/job_ended.hpp"
#include "worker/steps/job_environment.hpp"
#include "worker/steps/log_stream.hpp"
#include "worker/steps/outcome.hpp"
#include "worker/steps/prune.hpp"
#include "worker/steps/read_watch.hpp"
#include "worker/steps/source.hpp"
#include "worker/steps/test_report.hpp"
#include "worker/toolkit/view.hpp"

namespace gpumatrix::worker {
namespace {

/// Those that the job lists, and no others.
Secrets secrets_for(const JobSpec& spec, Secrets held) {
  std::erase_if(held, [&](const auto& secret) { return !contains(spec.secrets, secret.first); });
  return held;
}

Masker masker_for(const Secrets& secrets) {
  const auto values = std::views::values(secrets);
  return Masker({values.begin(), values.end()});
}

class Job {
public:
  Job(const Workshop& workshop, const Assignment& assignment, AttemptLink& link, const fs::path& folder,
      std::stop_token stop)
      : workshop_(workshop),
        assignment_(assignment),
        spec_(assignment.spec),
        link_(link),
        folder_(folder),
        enclosure_(workshop.sandbox, folder),
        source_(enclosure_.outside() / "source"),
        secrets_(secrets_for(spec_, workshop.secrets)),
        masker_(masker_for(secrets_)),
        stop_(std::move(stop)) {}

  AttemptResult run() {
    try {
      choose_toolkit();
      fetch_source(assignment_.source, link_, source_, workshop_.sandbox, stop_);
      spec_.kind == JobKind::build ? build() : test();
    } catch (const JobEnded& ended) {
      static_cast<Status&>(result_) = ended.status();
    }
    // A build's RUNPATH points here, and its cells must not find what they would miss on another machine.
    std::error_code absent;
    fs::rename(source_, folder_ / "ended", absent);
    // A step that was cut short may look like a failure, and must not be reported as one.
    require_not_stopped();
    // These quote names that the job chose.
    result_.detail = masker_.mask(result_.detail);
    result_.host_compiler = masker_.mask(result_.host_compiler);
    return result_;
  }

private:
  void require_not_stopped() const {
    if (stop_.stop_requested()) {
      throw net::Interrupted();
    }
  }

  void choose_toolkit() {
    Needs needs = needs_of(spec_);
    needs.link = needs.link || assignment_.must_link;
    if (const Lack lack = find_lack(needs, workshop_.info); lack != Lack::nothing) {
      throw std::runtime_error("this worker was given a job that it cannot do: " +
                               describe_lack(needs, lack));
    }
    // A cell that names no toolkit still gets its entry's if that is here, for the shared libraries.
    needs.cuda = needs.cuda.value_or(release_of(spec_.cuda));
    const auto choice = choose_tools(needs, workshop_.info.toolkits);
    if (!choice) {
      return;
    }
    const Toolkit& toolkit = workshop_.toolkits.at(choice->toolkit);
    result_.nvcc = toolkit.info.version.text();
    const auto& compilers = toolkit.info.compilers;
    const auto suits_cell = [&](const HostCompiler& host) {
      return host.platform == this_platform && (!spec_.compiler || spec_.compiler->matches(host.compiler));
    };
    if (spec_.kind == JobKind::build) {
      host_ = &compilers.at(choice->compiler);
      result_.host_compiler = host_->compiler.text();
    } else if (const auto same = std::ranges::find_if(compilers, suits_cell); same != compilers.end()) {
      host_ = &*same;
    }
    view_ = std::make_unique<ToolkitView>(toolkit, host_, spec_, enclosure_.outside() / "cuda",
                                          enclosure_.inside() / "cuda");
  }

  Command prepare_script() {
    const ToolkitFacts facts = view_ && !spec_.cell.cuda ? view_->toolkit().facts : toolkit_facts(spec_.cuda);
    targets_ = job_targets(spec_, facts, workshop_.info.gpus);
    write_file(enclosure_.outside() / "script", spec_.script.run + "\n");
    Environment inherited = workshop_.inherited;
    enclosure_.adapt(inherited);
    Command command{
        .arguments = {"bash", "-eo", "pipefail", enclosure_.inside() / "script"},
        .folder = enclosure_.inside() / "source",
        .environment = job_environment(inherited, assignment_, facts, targets_, enclosure_.scratch()),
        .time_limit = spec_.script.timeout};
    if (view_) {
      view_->apply_to(command.environment);
    }
    add_library_folders(command.environment, assignment_.inputs, command.folder);
    for (const auto& [name, value] : secrets_) {
      command.environment[name] = value;
    }
    enclosure_.confine(command, device_nodes_for(assignment_.gpus), assignment_.private_paths);
    return command;
  }

  /// Sets the result from how the script ends, and returns an excerpt of its output.
  std::string run_script(const Command& command) {
    LogStream log(workshop_.credentials, assignment_.attempt, folder_ / "log", masker_, stop_);
    require_not_stopped();
    try {
      exit_ = run_process(command, stop_, [&](std::string_view bytes) { log.write(bytes); });
    } catch (const std::runtime_error&) {
      // The sandbox's own complaint is in it.
      log.finish();
      throw;
    }
    require_not_stopped();
    log.finish();
    record_exit(result_, exit_, spec_.script);
    if (exit_.stuck.valid()) {
      result_.warnings.emplace_back("some of its processes could not be killed");
    }
    return log.excerpt();
  }

  void require_room_was_left(std::string_view output) const {
    if (result_.state == JobState::failed && shows_full_disk(output, free_bytes(folder_))) {
      throw JobEnded(JobState::errored, reason::disk_full,
                     "the disk of the work folder on " + workshop_.info.name + " is full");
    }
  }

  /// The worker has more rights than the job, and must not be led elsewhere as it reads what the job has
  /// left.
  void take_source_back() const {
    if (!fs::is_directory(fs::symlink_status(source_))) {
      throw JobEnded(JobState::failed, reason::artifacts,
                     "the job has removed or replaced its source folder");
    }
    enclosure_.mend_links("source");
  }

  void run_on_gpus() {
    const std::string& report = spec_.cell.junit;
    if (!report.empty()) {
      remove_reports(report, source_);
    }
    const Command command = prepare_script();
    const GpuLocks::Hold hold(workshop_.gpu_locks, assignment_.gpus, stop_);
    // One may have fallen sick while the assignment was on its way.
    if (workshop_.health.quarantined_among(assignment_.gpus).empty()) {
      const std::string output = run_script(command);
      judge_cell_output(result_, output, assignment_, targets_);
      if (!report.empty()) {
        take_source_back();
        judge_reports(result_, report, source_, masker_);
      }
      require_room_was_left(output);
      result_.disagrees = contradicts_prediction(result_);
      if (result_.state != JobState::passed || exit_.stuck.valid()) {
        workshop_.health.probe(assignment_.gpus, stop_);
      }
    }
    if (result_.state != JobState::passed) {
      record_sick_gpus(result_, workshop_.health.quarantined_among(assignment_.gpus));
    }
  }

  void test() {
    Strings paths;
    for (const Artifact& artifact : assignment_.inputs) {
      link_.download(artifact, source_);
      paths.push_back(artifact.path);
    }
    if (!paths.empty()) {
      const Gpu& gpu = assignment_.gpus.at(0);
      result_.prediction =
          predict(source_, paths,
                  {.capability = gpu.capability, .driver = gpu.driver, .force_jit = spec_.cell.force_jit});
    }

    if (const auto user =
            view_ ? std::nullopt : first_to_load_toolkit_libraries(assignment_.inputs, source_)) {
      result_.warnings.push_back(
          formatted("'{}' loads CUDA's shared libraries, and this machine has no CUDA {}; to test with that "
                    "very runtime, name it in the test's 'cuda'",
                    *user, spec_.cuda.text()));
    }
    run_on_gpus();
  }

  void build() {
    Pruner pruner(spec_.build, view_->toolkit(), result_, stop_);
    Origins origins = spec_.build.artifacts.empty()
                          ? Origins()
                          : workshop_.libraries.origins_of(view_->toolkit(), spec_.platform);
    const ReadWatch pruned_libraries(
        view_->libraries(),
        pruner.prune(PruneScope::libraries, view_->libraries(), library_names(), &origins));
    const PrebuiltArtifacts prebuilt(spec_.build.artifacts, source_);
    const std::string output = run_script(prepare_script());
    require_room_was_left(output);
    if (result_.state != JobState::passed) {
      if (!host_->links && shows_missing_cross_libraries(output)) {
        throw JobEnded(JobState::not_run, reason::cannot_link,
                       formatted("the build links, and this worker's toolkit has no libraries for {}",
                                 name_of(spec_.platform)));
      }
      return;
    }
    record_tools_used();
    if (pruned_libraries.surely_unread()) {
      result_.warnings.emplace_back(
          "the build read none of the pruned libraries; if it links them, have it find "
          "them through CUDA_HOME, nvcc or CMake, and not by a fixed path");
    }
    if (!spec_.build.artifacts.empty()) {
      take_source_back();
    }
    const Strings artifacts = find_artifacts(spec_.build.artifacts, source_);
    if (const auto stale = prebuilt.first_unwritten()) {
      result_.warnings.push_back(
          formatted("the artifact '{}' came with the source, and the build did not write it", *stale));
    }
    pruner.prune(PruneScope::artifacts, source_, artifacts, nullptr);
    if (!artifacts.empty()) {
      audit(artifacts, origins, pruner.removed_from_artifacts());
    }
    result_.artifacts = upload_artifacts(artifacts, source_, link_);
  }

  void audit(const Strings& artifacts, const Origins& origins, const Targets& pruned_away) {
    const BuildSpec& build = spec_.build;
    Gate gate{.promise = build.promise,
              .platform = spec_.platform,
              .declared = targets_,
              .max_size_bytes = build.max_size_bytes,
              .allow_partial = build.allow_partial};
    std::erase_if(gate.declared, [&](const Target& target) {
      return contains(pruned_away, Target{.kind = target.kind, .arch = target.arch, .source = target.arch});
    });
    record_audit(result_, audit_artifacts(source_, artifacts, gate, origins));
  }

  /// Many Makefiles name /usr/local/cuda, and then the entry's toolkit has built nothing.
  void record_tools_used() {
    const Strings compilers = view_->compilers_used();
    if (compilers.empty()) {
      result_.nvcc.clear();
      result_.warnings.emplace_back(
          "the build never ran the entry's nvcc; have it take nvcc from PATH, CUDACXX or CUDA_HOME");
    }
    if (compilers != Strings{host_->path}) {
      result_.host_compiler = join(compilers, ", ");
    }
  }

  [[nodiscard]] Strings library_names() const {
    Strings names;
    if (std::ranges::count(spec_.build.prune, PruneScope::libraries, &PruneRule::scope) > 0) {
      for (const fs::path& library : entries_matching(view_->libraries(), "*.*")) {
        names.push_back(library.filename());
      }
    }
    return names;
  }

  const Workshop& workshop_;
  const Assignment& assignment_;
  const JobSpec& spec_;
  AttemptLink& link_;
  fs::path folder_;
  Enclosure enclosure_;
  fs::path source_;
  Secrets secrets_;
  Masker masker_;
  std::stop_token stop_;
  const HostCompiler* host_ = nullptr;
  std::unique_ptr<ToolkitView> view_;
  Targets targets_;
  Exit exit_;
  AttemptResult result_;
};

}  // namespace

AttemptResult do_job(const Workshop& workshop, const Assignment& assignment, AttemptLink& link,
                     const fs::path& folder, const std::stop_token& stop) {
  return Job(workshop, assignment, link, folder, stop).run();
}

}  // namespace gpumatrix::worker

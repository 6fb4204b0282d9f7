#include "worker/steps/shell.hpp"

#include "core/process/interactive.hpp"
#include "core/text/format.hpp"
#include "worker/gpu/device_nodes.hpp"
#include "worker/isolation/job_user.hpp"
#include "worker/steps/job_environment.hpp"
#include "worker/suite/sanitizer.hpp"
#include "worker/toolkit/compilers.hpp"

namespace gpumatrix::worker {
namespace {

/// Returns the properties of the toolkit that builds the entry. They differ from those of `toolkit` if a test
/// uses its `cuda` key to run with another release.
ToolkitFacts facts_of_entry(const JobSpec& spec, const Toolkit* toolkit) {
  return toolkit != nullptr && !spec.cell.cuda ? toolkit->facts : entry_toolkit_facts(spec);
}

/// Updates the file times in git's index, which are those of another folder or owner. Until then, commands
/// such as `git diff-index` call every file changed. The source's git config can run programs, so this must
/// happen with the job's isolation, which `script` has.
void refresh_git_index(Command script, const std::stop_token& stop) {
  script.arguments = {"bash", "-c", "git update-index -q --refresh"};
  capture(script, stop);
}

}  // namespace

Shell::Shell(const ExecutionRequest& request, const ExecutionSite& site)
    : request_(request),
      site_(site),
      facts_(facts_of_entry(request.assignment.spec, site.tools.toolkit)),
      targets_(job_targets(request.assignment.spec, facts_, request.gpus)) {
  if (site.tools.toolkit == nullptr) {
    return;
  }
  JobDirectory& job_directory = site.job_directory;
  const ToolkitView::Location location{.folder = job_directory.host_path(),
                                       .folder_in_job = job_directory.job_path(),
                                       .cache_directory = job_directory.cache_directory()};
  view_ = std::make_unique<ToolkitView>(*site.tools.toolkit, site.tools.host, request.assignment.spec,
                                        location, site.compile_cache, targets_);
  if (view_->is_shared()) {
    job_directory.mount_read_only(view_->folder(), ToolkitView::folder_name);
  }
}

std::optional<ScriptExit> Shell::run_script(const std::stop_token& stop,
                                            const fs::path& driver_folder) const {
  if (stop.stop_requested()) {
    return std::nullopt;
  }
  const Assignment& assignment = request_.assignment;
  const JobDirectory& job_directory = site_.job_directory;
  write_file(job_directory.host_path() / "script", formatted("{}\n", assignment.spec.script.run.text()));
  std::error_code ignored;
  JobSetup setup{.inherited = site_.inherited,
                 .job_folder = job_directory.job_path(),
                 .has_own_home = job_directory.has_own_home(),
                 .user = job_directory.job_user_name(),
                 .has_meson_file = fs::exists(job_directory.source() / "meson.build", ignored),
                 .facts = facts_,
                 .targets = targets_,
                 .toolkit = view_ ? std::optional(view_->paths()) : std::nullopt,
                 .mounted_driver = site_.mounted_driver,
                 .driver_folder = driver_folder};
  if (const HostCompiler* host = site_.tools.host; host != nullptr && !view_) {
    setup.cxx = host->path;
    setup.cc = matching_c_compiler(host->path);
  }
  if (assignment.spec.image.empty()) {
    setup.fallback_user = own_account_name().value_or(setup.fallback_user);
  }
  Command command{.arguments = {"bash", "-eo", "pipefail", job_directory.job_path() / "script"},
                  .folder = job_directory.job_path() / "source",
                  .environment = job_environment(request_, setup),
                  .time_limit = assignment.spec.script.timeout};
  if (request_.opens_shell) {
    // Skip the startup files, so that the shell has the same environment as the script would.
    command.arguments = {"bash", "--noprofile", "--norc"};
    command.environment["PS1"] = formatted(R"([job {}] \W \$ )", assignment.job);
  } else if (const auto& tool = assignment.spec.cell.sanitizer) {
    fs::create_directory(job_directory.host_path() / sanitizer_folder_name);
    const Strings prefix =
        sanitizer_command(site_.sanitizer, *tool, assignment.spec, job_directory.job_path());
    command.arguments.insert(command.arguments.begin(), prefix.begin(), prefix.end());
  }
  job_directory.confine(command, device_nodes_for(assignment.gpus), assignment.private_paths);
  const JobCgroup cgroup(site_.parent_cgroup, request_.limits);
  command.cgroup_files = cgroup.member_files();
  if (assignment.spec.git.history) {
    refresh_git_index(command, stop);
  }
  const auto started = std::chrono::steady_clock::now();
  const Exit exit =
      request_.opens_shell ? run_interactively(command, stop) : run_process(command, stop, site_.on_output);
  if (exit.stopped) {
    return std::nullopt;
  }
  const ResourceUse use =
      read_resource_use(site_.container_cgroup.empty() ? cgroup.cgroup() : site_.container_cgroup,
                        {.peak_memory_bytes = exit.largest_process_bytes, .cpu_time = exit.cpu_time});
  return ScriptExit{.code = exit.code,
                    .signal = exit.signal,
                    .timed_out = exit.timed_out,
                    .stuck = exit.stuck.valid(),
                    .elapsed = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started),
                    .use = use};
}

}  // namespace gpumatrix::worker

#include "worker/job_host.hpp"

#include <unistd.h>

#include <ranges>

#include "core/log/log.hpp"
#include "worker/steps/job_environment.hpp"

namespace gpumatrix::worker {
namespace {

WorkerInfo make_worker_info(const WorkerOptions& options, const Machine& machine) {
  WorkerInfo info{.name = options.name,
                  .version = GPUMATRIX_VERSION,
                  .platform = this_platform,
                  .slots = options.slots,
                  .gpus = machine.gpus.gpus,
                  .features = {feature::strict, feature::trace, feature::one_of, feature::pipelines,
                               feature::inventory, feature::prune, feature::suites, feature::projects},
                  .labels = options.labels,
                  .resources = options.resources,
                  .compilers = machine.compilers,
                  .secret_projects = options.secret_projects};

  std::ranges::copy(std::views::keys(options.secrets), std::back_inserter(info.secrets));
  return info;
}

/// Sets up the sandbox with read access to the toolkits, and logs how jobs will be isolated.
Sandbox set_up_sandbox(const WorkerOptions& options, const Machine& machine, const fs::path& folder) {
  SandboxOptions sandbox_options = options.sandbox;
  sandbox_options.hidden.push_back(options.work);
  Sandbox sandbox = Sandbox::set_up(sandbox_options, folder);
  for (const Toolkit& toolkit : machine.toolkits) {
    for (const fs::path& part :
         {toolkit.root, toolkit.nvcc, toolkit.nvprune, toolkit.native.include, toolkit.native.libraries}) {
      sandbox.mounts.add(part, Mounts::Access::read);
    }
  }
  // nvc++ needs the rest of its SDK, which is two levels above its own folder.
  for (const HostCompiler& host : machine.compilers) {
    if (const fs::path compilers = fs::path(host.path).parent_path().parent_path();
        host.compiler.family == Compiler::Family::nvhpc && compilers.filename() == "compilers") {
      sandbox.mounts.add(compilers.parent_path(), Mounts::Access::read);
    }
  }
  if (options.provision) {
    sandbox.mounts.add(options.provision->folder, Mounts::Access::read);
  }
  if (sandbox.isolation_methods().empty() &&
      (sandbox_options.use_bubblewrap || !sandbox_options.whole_machine)) {
    log::warning(
        "jobs are not isolated ({}): they can read everything that this user can, including tokens and other "
        "jobs' files. {}, or run as root with --job-user",
        sandbox_options.use_bubblewrap ? sandbox.bubblewrap_error : "--no-sandbox is given",
        sandbox_options.use_bubblewrap ? "Set up bubblewrap" : "Remove that flag");
  } else if (!sandbox.isolation_methods().empty()) {
    log::info("jobs are isolated by {}", join(sandbox.isolation_methods(), " and "));
  }
  if (::geteuid() == 0 && !sandbox.user && !sandbox.bubblewrap.empty() && !sandbox_options.whole_machine) {
    log::warning(
        "jobs run as root, so they can read root's files in /etc; use --job-user, or run as another user");
  }
  return sandbox;
}

}  // namespace

JobHost::JobHost(const WorkerOptions& options, const Machine& machine, const Listeners& listeners)
    : health_(gpu_locks_, options.probes.value_or(ProbeSettings()), listeners.on_health_change),
      registry_(machine.toolkits, options.provision, machine.compilers),
      folder_(options.work),
      containers_(options.containers, folder_.path()),
      files_(options.work / "gpumatrix-files", options.cache_bytes),
      context_{
          .info = make_worker_info(options, machine),
          .inherited = inherited_environment(options.passed_variables),
          .passed = passed_environment(options.passed_variables),
          .secrets = options.secrets,
          .sandbox = set_up_sandbox(options, machine, folder_.path()),
          .parent_cgroup = parent_cgroup_,
          .default_limits = options.default_limits,
          .gpu_locks = gpu_locks_,
          .health = health_,
          .registry = registry_,
          .containers = containers_,
          .files = files_,
          .compile_caches = {options.work / "gpumatrix-ccache", options.use_ccache ? options.cache_bytes : 0},
          .fingerprint_scope = options.fingerprint_scope,
          .set_fetching = listeners.set_fetching,
          .opens_shell = options.opens_shell} {
  context_.info.isolation = context_.sandbox.isolation_methods();
  context_.info.limits = parent_cgroup_.support().names();
  if (!parent_cgroup_.problem.empty() && !options.sandbox.whole_machine) {
    log::info("limits on {} are not enforced outside containers: {}",
              list_in_words(parent_cgroup_.support().names(false)), parent_cgroup_.problem);
  }
  context_.info.toolkits = registry_.offers();
  if (registry_.can_provide_sanitizer()) {
    context_.info.features.emplace_back(feature::sanitizer);
  }
  if (const auto sanitizer = registry_.installed_sanitizer()) {
    context_.sandbox.mounts.add(fs::canonical(*sanitizer).parent_path(), Mounts::Access::read);
    context_.sandbox.mounts.add(*sanitizer, Mounts::Access::read);
  }
  context_.info.containers = containers_.engine().name();
  if (!context_.info.containers.empty()) {
    log::info("jobs that name a container image will run with {}", context_.info.containers);
  }
  if (options.probes) {
    health_.watch(context_.info.gpus);
  }
}

}  // namespace gpumatrix::worker

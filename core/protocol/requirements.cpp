#include "core/protocol/requirements.hpp"

#include <utility>

#include "core/cuda/toolkit_facts.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// The toolkit and compiler that come closest to a job's requirements. `unmet` is the requirement that they
/// fail, or nullopt if they meet all.
struct ToolSearch {
  std::optional<UnmetRequirement> unmet = UnmetRequirement::toolkit;
  ToolChoice choice;
};

bool contains_all(const Strings& available, const Strings& wanted) {
  return std::ranges::all_of(wanted, [&](const std::string& name) { return contains(available, name); });
}

std::optional<UnmetRequirement> check_packages(const Requirements& requirements, const ToolkitInfo& toolkit) {
  if (!contains_all(toolkit.packages, requirements.packages)) {
    return UnmetRequirement::packages;
  }
  return std::nullopt;
}

std::optional<UnmetRequirement> check_tools(const Requirements& requirements, const ToolkitInfo& toolkit,
                                            const HostCompiler& host) {
  if (host.platform != requirements.platform ||
      (requirements.compiler && !requirements.compiler->matches(host.compiler))) {
    return UnmetRequirement::compiler;
  }
  if (requirements.link && !host.links) {
    return UnmetRequirement::libraries;
  }
  if (requirements.nvprune && !toolkit.nvprune) {
    return UnmetRequirement::nvprune;
  }
  return check_packages(requirements, toolkit);
}

ToolSearch search_tools(const Requirements& requirements, std::span<const ToolkitInfo> toolkits) {
  ToolSearch best;
  if (!requirements.cuda) {
    return best;
  }
  const auto consider = [&](std::optional<UnmetRequirement> unmet, const ToolChoice& choice) {
    if (is_closer(unmet, best.unmet)) {
      best = {.unmet = unmet, .choice = choice};
    }
  };
  for (std::size_t index = 0; index < toolkits.size(); ++index) {
    const ToolkitInfo& toolkit = toolkits[index];
    if (toolkit.version.compare(*requirements.cuda) != 0) {
      continue;
    }
    if (requirements.kind == JobKind::cell && !requirements.compiler) {
      consider(check_packages(requirements, toolkit), {.toolkit = index});
      continue;
    }
    // The toolkit matches. Record the compiler as missing for now, in case the toolkit has no compilers and
    // the loop below does not run.
    consider(UnmetRequirement::compiler, {});
    for (const HostCompiler& host : candidate_compilers(toolkit, requirements.compiler)) {
      consider(check_tools(requirements, toolkit, host), {.toolkit = index, .compiler = &host});
    }
  }
  return best;
}

/// Checks that the worker has the job's container engine, or else its toolkit and compiler.
std::optional<UnmetRequirement> check_environment(const Requirements& requirements,
                                                  const WorkerInfo& worker) {
  // Only a build with one of the worker's toolkits can be cross-compiled.
  const bool uses_toolkit = requirements.cuda && !requirements.container;
  const bool can_cross_compile = uses_toolkit && requirements.kind == JobKind::build;
  if (worker.platform != requirements.platform && !can_cross_compile) {
    return UnmetRequirement::platform;
  }
  if (uses_toolkit) {
    if (requirements.prunes_artifacts && !contains(worker.features, feature::prune)) {
      Requirements with_nvprune = requirements;
      with_nvprune.nvprune = true;
      return search_tools(with_nvprune, worker.toolkits).unmet;
    }
    return search_tools(requirements, worker.toolkits).unmet;
  }
  if (requirements.container) {
    return worker.containers.empty() ? std::optional(UnmetRequirement::container) : std::nullopt;
  }
  if (requirements.compiler && find_compiler(*requirements.compiler, worker.compilers) == nullptr) {
    return UnmetRequirement::compiler;
  }
  return std::nullopt;
}

std::optional<UnmetRequirement> check_build(const Requirements& requirements, const WorkerInfo& worker) {
  if (worker.slots <= 0) {
    return UnmetRequirement::slots;
  }
  const auto unmet = check_environment(requirements, worker);
  if (!unmet && requirements.builder_gpu && worker.gpus.empty()) {
    return UnmetRequirement::builder_gpu;
  }
  return unmet;
}

std::optional<UnmetRequirement> check_cell(const Requirements& requirements, const WorkerInfo& worker) {
  if (!requirements.uses_gpus() && worker.slots <= 0) {
    return UnmetRequirement::slots;
  }
  if (std::ranges::count_if(worker.gpus, [&](const Gpu& gpu) { return requirements.gpus.matches(gpu); }) <
      requirements.gpus.count) {
    return UnmetRequirement::gpu;
  }
  const bool exceeds_limit =
      requirements.max_project_gpus > 0 && requirements.gpus.count > requirements.max_project_gpus;
  if (exceeds_limit || std::ranges::count_if(worker.gpus, [&](const Gpu& gpu) {
                         return requirements.accepts(gpu);
                       }) < requirements.gpus.count) {
    return UnmetRequirement::allowed_gpu;
  }
  return check_environment(requirements, worker);
}

/// True if a worker that has only nvprune cannot apply a rule, because nvprune takes only static libraries
/// and objects.
bool is_beyond_nvprune(const PruneRule& rule) {
  const auto can_match_archive = [](const std::string& glob) {
    return glob.ends_with(".a") || glob.ends_with(".o") || (glob.ends_with('*') && !glob.contains(".so"));
  };
  return rule.scope == PruneScope::artifacts && rule.keep != Keep::all &&
         (rule.recompress || !std::ranges::all_of(rule.globs, can_match_archive));
}

/// Returns the worker features that a job requires. A test requires tracing only in strict mode, or if it
/// lists kernels under `launches`. Any other test may run on a worker that cannot trace, and then gets the
/// caveat `not_traced`.
Strings required_features(const JobSpec& spec) {
  Strings features;
  if (spec.strict) {
    features.emplace_back(feature::strict);
  }
  if (spec.kind == JobKind::cell && spec.cell.trace && (spec.strict || !spec.cell.launches.empty())) {
    features.emplace_back(feature::trace);
  }
  if (!spec.build.one_of.empty()) {
    features.emplace_back(feature::one_of);
  }
  if (spec.build.budget.spills) {
    features.emplace_back(feature::inventory);
  }
  if (std::ranges::any_of(spec.build.prune, is_beyond_nvprune)) {
    features.emplace_back(feature::prune);
  }
  if (spec.cell.runner || spec.cell.is_shard() || spec.cell.share > 1 || spec.cell.sanitizer) {
    features.emplace_back(feature::suites);
  }
  if (spec.untrusted || !spec.repositories.empty()) {
    features.emplace_back(feature::projects);
  }
  const bool is_new_kind_of_job =
      spec.kind == JobKind::build ? !spec.needs.empty() || !spec.build.audit
                                  : !spec.uses_gpus() || !spec.cell.outputs.empty() || !spec.cell.has_build;
  if (is_new_kind_of_job || !spec.has_toolkit() || spec.git != GitOptions() || spec.reads_run_variables ||
      (spec.compiler && !spec.compiler->is_host_only())) {
    features.emplace_back(feature::pipelines);
  }
  return features;
}

/// Describes a job that takes a slot, as in "builds with CUDA 12.4".
std::string describe_slot_jobs(const Requirements& requirements) {
  if (requirements.kind == JobKind::cell) {
    return "tests without a GPU, which take a build slot";
  }
  if (requirements.container) {
    return "builds in containers";
  }
  return requirements.cuda ? "builds with CUDA " + requirements.cuda->text() : "builds";
}

/// Names the `wanted` items that none of the `offers` has, as in "the label 'fast'". If each item is on offer
/// somewhere, names them all, since they are then never offered together.
std::string describe_missing(std::string_view noun, const Strings& wanted,
                             const std::vector<const Strings*>& offers) {
  Strings missing = wanted;
  std::erase_if(missing, [&](const std::string& name) {
    return std::ranges::any_of(offers, [&](const Strings* offer) { return contains(*offer, name); });
  });
  if (missing.size() == 1) {
    return formatted("the {} '{}'", noun, missing.front());
  }
  return formatted("{}the {}s '{}'", missing.empty() ? "all of " : "", noun,
                   join(missing.empty() ? wanted : missing, "', '"));
}

std::string describe_missing_labels(const Requirements& requirements,
                                    const std::vector<const WorkerInfo*>& workers) {
  std::vector<const Strings*> offers;
  offers.reserve(workers.size());
  for (const WorkerInfo* worker : workers) {
    offers.push_back(&worker->labels);
  }
  return describe_missing("label", requirements.labels, offers);
}

std::string describe_missing_packages(const Requirements& requirements,
                                      const std::vector<const WorkerInfo*>& workers) {
  std::vector<const Strings*> offers;
  for (const WorkerInfo* worker : workers) {
    for (const ToolkitInfo& toolkit : worker->toolkits) {
      if (requirements.cuda && std::is_eq(toolkit.version.compare(*requirements.cuda))) {
        offers.push_back(&toolkit.packages);
      }
    }
  }
  return describe_missing("package", requirements.packages, offers);
}

}  // namespace

bool Requirements::accepts(const Gpu& gpu) const {
  return gpus.matches(gpu) &&
         (!allowed_gpus || std::ranges::any_of(*allowed_gpus, [&](const GpuSelector& allowed) {
           return allowed.matches(gpu);
         }));
}

Requirements requirements_of(const JobSpec& spec) {
  Requirements requirements{.kind = spec.kind,
                            .platform = spec.platform,
                            .container = !spec.image.empty(),
                            .secrets = spec.secrets,
                            .features = required_features(spec),
                            .labels = spec.labels,
                            .packages = spec.packages,
                            .resources = spec.resources,
                            .isolation = spec.untrusted && spec.image.empty()};
  if (spec.kind == JobKind::cell) {
    requirements.gpus = spec.cell.gpus;
    requirements.sanitizer = spec.cell.sanitizer && !requirements.container;
    requirements.share = spec.cell.share;
    requirements.compiler = spec.cell.has_build ? std::nullopt : spec.compiler;
    requirements.cuda = spec.cell.cuda ? std::optional(release_of(*spec.cell.cuda)) : std::nullopt;
    return requirements;
  }
  requirements.compiler = spec.compiler;
  if (!spec.has_toolkit()) {
    return requirements;
  }
  requirements.cuda = release_of(spec.cuda);
  requirements.builder_gpu =
      resolve_archs(spec.archs, toolkit_facts(spec.cuda).archs).mode == ArchList::Mode::native;
  for (const PruneRule& rule : spec.build.prune) {
    if (rule.keep != Keep::all && rule.scope == PruneScope::libraries) {
      requirements.nvprune = true;
    } else if (rule.keep != Keep::all) {
      requirements.prunes_artifacts = true;
    }
  }
  requirements.link = prunes_libraries(spec);
  return requirements;
}

Requirements requirements_of(const Assignment& assignment) {
  Requirements requirements = requirements_of(assignment.spec);
  requirements.link = requirements.link || assignment.must_link;
  requirements.project = assignment.project;
  return requirements;
}

std::string share_group_of(const JobSpec& spec, const std::string& project, RunId run) {
  return spec.untrusted ? formatted("{} run {}", project, run) : project;
}

bool prunes_libraries(const JobSpec& spec) {
  return std::ranges::count(spec.build.prune, PruneScope::libraries, &PruneRule::scope) > 0;
}

bool is_closer(std::optional<UnmetRequirement> left, std::optional<UnmetRequirement> right) {
  return right && (!left || *left > *right);
}

bool is_quarantined(const Gpu& gpu, const WorkerInfo& worker) {
  return std::ranges::find(worker.quarantined, gpu.uuid, &Quarantine::uuid) != worker.quarantined.end();
}

std::optional<UnmetRequirement> find_unmet_requirement(const Requirements& requirements,
                                                       const WorkerInfo& worker) {
  const bool is_build = requirements.kind == JobKind::build;
  if (const auto unmet = is_build ? check_build(requirements, worker) : check_cell(requirements, worker)) {
    return unmet;
  }
  if (!std::ranges::all_of(requirements.secrets, [&](const std::string& secret) {
        return worker.offers_secret(secret, requirements.project);
      })) {
    return UnmetRequirement::secrets;
  }
  if (!contains_all(worker.features, requirements.features)) {
    return UnmetRequirement::features;
  }
  if (requirements.isolation && worker.isolation.empty()) {
    return UnmetRequirement::isolation;
  }
  if (requirements.sanitizer && !contains(worker.features, feature::sanitizer)) {
    return UnmetRequirement::sanitizer;
  }
  if (!contains_all(worker.labels, requirements.labels)) {
    return UnmetRequirement::labels;
  }
  if (!worker.resources.covers(requirements.resources)) {
    return worker.resources.cpus < requirements.resources.cpus ? UnmetRequirement::cpus
                                                               : UnmetRequirement::memory;
  }
  const auto is_usable = [&](const Gpu& gpu) {
    return requirements.accepts(gpu) && !is_quarantined(gpu, worker);
  };
  if (!is_build && std::ranges::count_if(worker.gpus, is_usable) < requirements.gpus.count) {
    return UnmetRequirement::health;
  }
  if (worker.disk_full) {
    return UnmetRequirement::disk;
  }
  return std::nullopt;
}

std::string describe_unmet_requirement(const Requirements& requirements, UnmetRequirement unmet,
                                       const std::vector<const WorkerInfo*>& closest) {
  const std::string cuda = "CUDA " + requirements.cuda.value_or(CudaVersion()).text();
  const std::string platform = name_of(requirements.platform);
  const std::string compiler =
      requirements.compiler ? "a " + requirements.compiler->text() : "a host compiler";
  const bool uses_gpus = requirements.uses_gpus();
  switch (unmet) {
    case UnmetRequirement::slots:
      return "no worker runs " + describe_slot_jobs(requirements);
    case UnmetRequirement::gpu:
      return "no worker has " + requirements.gpus.describe();
    case UnmetRequirement::allowed_gpu:
      return formatted(
          "the job needs {}, but its project's 'pools' or 'max_gpus' in the server's config rules out every "
          "such worker",
          requirements.gpus.describe());
    case UnmetRequirement::isolation:
      return "the run is untrusted, but no suitable worker isolates its jobs";
    case UnmetRequirement::platform:
      return uses_gpus ? formatted("no {} worker has {}", platform, requirements.gpus.describe())
                       : formatted("no {} worker runs {}", platform, describe_slot_jobs(requirements));
    case UnmetRequirement::container:
      return "no suitable worker can run containers, which requires Podman or Docker";
    case UnmetRequirement::toolkit:
      return uses_gpus ? formatted("no worker with {} has {}", requirements.gpus.describe(), cuda)
                       : "no worker has " + cuda;
    case UnmetRequirement::compiler:
      if (!requirements.cuda) {
        return formatted("no {} worker has {}", platform, compiler);
      }
      return formatted("no worker with {} has {} for {} that the toolkit accepts", cuda, compiler, platform);
    case UnmetRequirement::packages:
      return formatted("no suitable worker has {} with {}", cuda,
                       describe_missing_packages(requirements, closest));
    case UnmetRequirement::labels:
      return "no suitable worker has " + describe_missing_labels(requirements, closest);
    case UnmetRequirement::cpus:
      return "no suitable worker has " +
             count_of(static_cast<std::size_t>(requirements.resources.cpus), "CPU");
    case UnmetRequirement::memory:
      return formatted("no suitable worker has {} of memory",
                       format_size(requirements.resources.memory_bytes));
    case UnmetRequirement::libraries:
      return formatted("no worker has the {} libraries that are needed to link for {}", cuda, platform);
    case UnmetRequirement::nvprune:
      return formatted("no worker with {} has nvprune", cuda);
    case UnmetRequirement::builder_gpu:
      return formatted("no worker with {} has a GPU, which 'archs: native' needs", cuda);
    case UnmetRequirement::secrets:
      return formatted("no suitable worker has the secrets {} for the project {}",
                       join(requirements.secrets, ", "), requirements.project);
    case UnmetRequirement::features:
      return formatted("waiting for a newer worker: every suitable worker is too old to support '{}'",
                       join(requirements.features, "' and '"));
    case UnmetRequirement::sanitizer:
      return "no suitable worker has compute-sanitizer, or can install it";
    case UnmetRequirement::health:
      return formatted("the job needs {}, but too many of the matching GPUs are quarantined",
                       requirements.gpus.describe());
    case UnmetRequirement::disk:
      return "every suitable worker is out of disk space";
    case UnmetRequirement::draining:
      return "every suitable worker is draining";
  }
  std::unreachable();
}

std::optional<ToolChoice> choose_tools(const Requirements& requirements,
                                       std::span<const ToolkitInfo> toolkits) {
  const ToolSearch search = search_tools(requirements, toolkits);
  return search.unmet ? std::nullopt : std::optional(search.choice);
}

const std::vector<HostCompiler>& candidate_compilers(const ToolkitInfo& toolkit,
                                                     const std::optional<Compiler>& compiler) {
  return compiler && !compiler->is_host_only() ? toolkit.cuda_compilers : toolkit.compilers;
}

const HostCompiler* find_compiler(const Compiler& wanted, const std::vector<HostCompiler>& compilers) {
  const auto found = std::ranges::find_if(
      compilers, [&](const HostCompiler& host) { return wanted.matches(host.compiler); });
  return found == compilers.end() ? nullptr : &*found;
}

}  // namespace gpumatrix

#include "worker/local_job.hpp"

#include "core/protocol/requirements.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::worker {
namespace {

constexpr const char* toolkit_fix = "specify a toolkit with --toolkit, or install one with --provision conda";

/// Returns the machine's GPUs that match the selector, up to the number that the selector asks for.
std::vector<Gpu> choose_gpus(const GpuSelector& selector, const WorkerInfo& machine) {
  std::vector<Gpu> gpus;
  for (const Gpu& gpu : machine.gpus) {
    if (std::ssize(gpus) < selector.count && selector.matches(gpu)) {
      gpus.push_back(gpu);
    }
  }
  return gpus;
}

/// Describes an unmet requirement, with the flag or command that helps the user meet it.
LocalJobError explain_unmet_requirement(const Requirements& requirements, UnmetRequirement unmet,
                                        const WorkerInfo& machine) {
  switch (unmet) {
    case UnmetRequirement::gpu:
      if (std::ssize(machine.gpus) < requirements.gpus.count) {
        return {.cause = "the job needs " + requirements.gpus.describe(),
                .fix = "'gpumatrix gpus' lists this machine's GPUs"};
      }
      return {.cause = "the job needs " + requirements.gpus.describe(),
              .fix = "use other GPUs with --any-gpu"};
    case UnmetRequirement::platform:
      return {.cause = formatted("the job needs the platform {}", name_of(requirements.platform))};
    case UnmetRequirement::container:
      return {.cause = "the job needs a container engine",
              .fix = "install Podman or Docker, and select it with --containers"};
    case UnmetRequirement::secrets:
      return {.cause = "the job needs the secrets " + list_in_words(requirements.secrets),
              .fix = "pass each one with --secret"};
    case UnmetRequirement::isolation:
      return {.cause = "the job is untrusted, so it must be isolated",
              .fix = "install bubblewrap, and omit --no-sandbox"};
    case UnmetRequirement::slots:
    case UnmetRequirement::toolkit:
      return {.cause = "the job needs CUDA " + requirements.cuda.value_or(CudaVersion()).text(),
              .fix = toolkit_fix};
    default:
      return {.cause = describe_unmet_requirement(requirements, unmet),
              .fix = "'gpumatrix doctor' shows what this machine has"};
  }
}

}  // namespace

std::expected<Assignment, LocalJobError> assign_locally(Assignment recipe, const WorkerInfo& machine,
                                                        bool any_gpu) {
  // The user has chosen this machine, so the keys that only choose among workers do not apply.
  recipe.spec.labels.clear();
  if (recipe.spec.kind == JobKind::cell) {
    GpuSelector& selector = recipe.spec.cell.gpus;
    if (any_gpu && !machine.gpus.empty() && std::ssize(choose_gpus(selector, machine)) < selector.count) {
      selector = {.group = GpuSelector::any().group, .count = selector.count};
    }
    recipe.gpus = choose_gpus(selector, machine);
  }
  Requirements requirements = requirements_of(recipe);
  requirements.resources = {};
  if (const auto unmet = find_unmet_requirement(requirements, machine)) {
    return std::unexpected(explain_unmet_requirement(requirements, *unmet, machine));
  }
  return recipe;
}

}  // namespace gpumatrix::worker

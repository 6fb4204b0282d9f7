#include "server/projects/admission.hpp"

#include "core/protocol/repository.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

constexpr const char* admin_fix = "ask an admin to change the project's settings in the server's config";

std::optional<InputError> check_repositories(const Strings& allowed, const RunSummary& run) {
  const auto violation = [&](std::string_view action, const std::string& repository) {
    return InputError(formatted("the project {} may not {} {}; its repositories are {}", run.project, action,
                                repository, join(allowed, ", ")),
                      admin_fix);
  };
  if (!run.source.git.empty() && !is_listed_git_url(allowed, run.source.git)) {
    return violation("fetch", without_credentials(run.source.git));
  }
  if (!run.repository.empty() && !is_listed_repository(allowed, run.repository)) {
    return violation("post a commit status to", run.repository);
  }
  return std::nullopt;
}

std::optional<InputError> check_gpus(const ProjectSettings& settings, const std::string& project,
                                     const JobSpec& job) {
  const GpuSelector& wanted = job.cell.gpus;
  if (settings.max_gpus > 0 && wanted.count > settings.max_gpus) {
    return InputError(formatted("the pool '{}' needs {} GPUs, but the project {} may use only {} at once",
                                job.cell.pool, wanted.count, project, settings.max_gpus),
                      admin_fix);
  }
  const auto allowed = settings.allowed_gpus(job.platform);
  if (allowed &&
      std::ranges::none_of(*allowed, [&](const GpuSelector& gpus) { return gpus.may_overlap(wanted); })) {
    return InputError(
        formatted("the project {} may not use the pool '{}' on {}; its pools are {}", project, job.cell.pool,
                  name_of(job.platform), join(settings.pools, ", ", &Pool::name)),
        "remove that pool from the matrix, or ask an admin to allow it");
  }
  return std::nullopt;
}

}  // namespace

std::optional<InputError> find_violation(const ProjectSettings& settings, const RunSummary& run,
                                         std::span<const JobSpec> jobs) {
  if (run.untrusted && !run.source.git.empty()) {
    return InputError(
        "an untrusted run cannot use a git URL, because workers fetch it and its submodules with their own "
        "credentials",
        "check the code out, and submit that folder");
  }
  if (settings.max_priority && run.priority > *settings.max_priority) {
    return InputError(formatted("the run has the priority {}, but the highest for the project {} is {}",
                                run.priority, run.project, *settings.max_priority),
                      formatted("pass --priority {}", *settings.max_priority));
  }
  if (auto violation =
          settings.repositories.empty() ? std::nullopt : check_repositories(settings.repositories, run)) {
    return violation;
  }
  for (const JobSpec& job : jobs) {
    if (auto violation = job.uses_gpus() ? check_gpus(settings, run.project, job) : std::nullopt) {
      return violation;
    }
  }
  return std::nullopt;
}

int effective_priority(const ProjectSettings& settings, int wanted, bool untrusted) {
  const int default_priority = std::min(0, settings.max_priority.value_or(0));
  return wanted == 0 || (untrusted && wanted > default_priority) ? default_priority : wanted;
}

std::optional<Finding> restrict_jobs(const ProjectSettings& settings, const RunSummary& run,
                                     std::span<JobSpec> jobs) {
  Strings withheld;
  for (JobSpec& job : jobs) {
    job.untrusted = run.untrusted;
    if (run.untrusted) {
      std::ranges::for_each(std::exchange(job.secrets, {}),
                            [&](const std::string& name) { add_unique(withheld, name); });
    }
    if (!run.source.git.empty()) {
      job.repositories = settings.repositories;
    }
  }
  if (withheld.empty()) {
    return std::nullopt;
  }
  return Finding{.severity = Severity::warning,
                 .code = "secrets_withheld",
                 .message = "the run is untrusted, so its jobs do not get " + list_in_words(withheld),
                 .fix = "skip the steps that need a secret when its variable is not set"};
}

}  // namespace gpumatrix::server

#include "worker/steps/job.hpp"

#include <ranges>

#include "worker/steps/error_line.hpp"
#include "worker/steps/job_phases.hpp"
#include "worker/steps/phase_error.hpp"
#include "worker/steps/result.hpp"

namespace gpumatrix::worker {
namespace {

/// Returns only the secrets that the job asks for.
Secrets secrets_for(const JobSpec& spec, Secrets all) {
  std::erase_if(all, [&](const auto& secret) { return !contains(spec.secrets, secret.first); });
  return all;
}

Masker masker_for(const Secrets& secrets) {
  const auto values = std::views::values(secrets);
  return Masker({values.begin(), values.end()});
}

/// Masks secrets in every field of the result that can quote text from the job.
void mask_secrets(AttemptResult& result, const Masker& masker) {
  result.detail = masker.mask(result.detail);
  result.host_compiler = masker.mask(result.host_compiler);
  result.trace_note = masker.mask(result.trace_note);
  if (result.error_line) {
    // The log is already masked, but removing color codes may have joined the parts of a secret.
    result.error_line->text = masker.mask(result.error_line->text);
  }
  for (std::string& warning : result.warnings) {
    warning = masker.mask(warning);
  }
  for (LaunchedKernel& kernel : result.kernels) {
    kernel.name = masker.mask(kernel.name);
    kernel.demangled = masker.mask(kernel.demangled);
  }
}

/// True if the log should be searched for an error line. Timeouts are excluded, because the end of the log
/// explains a timeout better than an earlier error does.
bool should_find_error_line(const Status& status) {
  return status.state == JobState::failed &&
         contains(Strings{reason::exit_code, reason::signal, reason::tests}, status.reason);
}

}  // namespace

AttemptResult run_job(const WorkerContext& worker, Assignment assignment, AttemptLink& link,
                      const fs::path& folder, const std::stop_token& stop) {
  const JobSpec& spec = assignment.spec;
  JobDirectory job_directory(worker.sandbox, folder, !spec.image.empty());
  if (spec.untrusted) {
    job_directory.distrust();
  }
  const Secrets secrets = secrets_for(spec, worker.secrets);
  const JobContext job{.worker = worker,
                       .assignment = assignment,
                       .link = link,
                       .folder = folder,
                       .job_directory = job_directory,
                       .secrets = secrets,
                       .masker = masker_for(secrets),
                       .stop = stop};
  JobFacts facts{.worker_name = worker.info.name};
  try {
    if (spec.kind == JobKind::build) {
      run_build(job, facts);
    } else {
      run_test(job, facts);
    }
  } catch (const PhaseError& error) {
    facts.execution.failure = error.failure();
  }
  // Rename the source folder now, because it is deleted only after the result is reported. A build's RUNPATH
  // points into that folder. A test that starts on this machine in the meantime could otherwise load
  // libraries from it that would be missing on another machine.
  std::error_code ignored;
  fs::rename(job_directory.source(), folder / "ended", ignored);
  throw_if_stopped(job);
  AttemptResult result = make_attempt_result(assignment, facts);
  if (should_find_error_line(result) && fs::exists(job.log_file())) {
    result.error_line = find_error_line(job.log_file(), result.cuda_error);
  }
  mask_secrets(result, job.masker);
  return result;
}

}  // namespace gpumatrix::worker

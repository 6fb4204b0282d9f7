#include "worker/steps/job_phases.hpp"

#include "core/protocol/requirements.hpp"
#include "core/text/format.hpp"
#include "worker/steps/log_stream.hpp"
#include "worker/steps/phase_error.hpp"
#include "worker/steps/source.hpp"

namespace gpumatrix::worker {

std::unique_ptr<Executor> prepare_executor(const JobContext& job) {
  Requirements requirements = requirements_of(job.assignment);
  // Only the server knows the labels and the size of a worker that it has launched.
  requirements.labels.clear();
  requirements.resources = {};
  if (const auto unmet = find_unmet_requirement(requirements, job.worker.info)) {
    throw std::runtime_error("this worker was assigned a job that it cannot run: " +
                             describe_unmet_requirement(requirements, *unmet));
  }
  if (requirements.container) {
    return make_container_executor(job.worker, job.assignment, job.job_directory, job.stop);
  }
  return make_host_executor(job.worker, job.assignment, job.job_directory, job.stop);
}

std::string prepare_source(const JobContext& job) {
  return fetch_source(job.assignment, job.link, job.worker.files, job.job_directory.source(),
                      job.worker.sandbox, job.stop);
}

void prepare_inputs(const JobContext& job) {
  if (!job.assignment.input_conflict.empty()) {
    throw PhaseError(FailureKind::inputs, job.assignment.input_conflict);
  }
  for (const Artifact& artifact : job.assignment.inputs) {
    job.link.download(artifact, job.job_directory.source(), job.worker.files);
  }
}

void execute(const JobContext& job, Executor& executor, const std::optional<EarlierBuild>& reuse,
             JobFacts& facts) {
  const Resources& asked = job.assignment.spec.resources;
  const JobLimits& defaults = job.worker.default_limits;
  const Toolchain toolchain = executor.toolchain();
  facts.image = toolchain.image;
  facts.limits = toolchain.limits.enforceable(
      {.memory_bytes = asked.memory_bytes > 0 ? asked.memory_bytes : defaults.memory_bytes,
       .cpus = asked.cpus,
       .processes = defaults.processes});
  const ExecutionRequest request{.assignment = job.assignment,
                                 .secrets = job.secrets,
                                 .passed = job.worker.passed,
                                 .gpus = job.worker.info.gpus,
                                 .reuse = reuse,
                                 .opens_shell = job.worker.opens_shell,
                                 .sets_jit_variable = facts.jit_variable_reason.has_value(),
                                 .limits = facts.limits};
  LogStream log(job.link, job.log_file(), job.masker, job.stop);
  if (reuse) {
    log.write(formatted("[gpumatrix: this is the same build as job {}, so its artifacts are reused]\n",
                        reuse->reused_from.value_or(0)));
  }
  try {
    facts.execution = executor.execute(request, [&](std::string_view bytes) { log.write(bytes); }, job.stop);
  } catch (const std::runtime_error&) {
    // Upload the log before rethrowing. If the sandbox failed to start, its error message is in the log.
    log.finish();
    throw;
  }
  throw_if_stopped(job);
  log.finish();
  facts.output = log.excerpt();
  facts.free_bytes = free_bytes(job.folder);
}

void throw_if_stopped(const JobContext& job) {
  if (job.stop.stop_requested()) {
    throw net::Interrupted();
  }
}

}  // namespace gpumatrix::worker

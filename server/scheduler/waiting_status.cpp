// The scheduler's explanation of why a job is waiting.

#include "core/text/format.hpp"
#include "server/scheduler/scheduler.hpp"

namespace gpumatrix::server {

Status Scheduler::waiting_status(const OpenJob& job) const {
  const auto unmet = registry_.closest_unmet_requirement(job.requirements);
  const std::string launch = explain_launch_ ? explain_launch_(job.requirements) : "";
  const auto known = jobs_.find(job.id);
  if ((!unmet || !launch.empty()) && known != jobs_.end() && known->second.open_inputs > 0) {
    return {.state = JobState::queued,
            .reason = reason::build,
            .detail = job.tests_build ? "waiting for its build" : "waiting for the builds that it needs"};
  }
  if ((!unmet || !launch.empty()) && spare_project_gpus(job) < job.requirements.gpus.count) {
    return {
        .state = JobState::queued,
        .reason = reason::busy,
        .detail = formatted("the project {} may use only {} at once", job.project,
                            count_of(static_cast<std::size_t>(job.requirements.max_project_gpus), "GPU"))};
  }
  if (!launch.empty()) {
    return {.state = JobState::queued, .reason = reason::launch, .detail = launch};
  }
  if (!unmet && known != jobs_.end() && known->second.paused_until) {
    return {.state = JobState::queued,
            .reason = reason::busy,
            .detail = formatted("an attempt errored on {}; retrying after a pause",
                                join(job.failed_machines, " and "))};
  }
  if (!unmet && !job.failed_machines.empty()) {
    return {.state = JobState::queued,
            .reason = reason::busy,
            .detail = formatted("an attempt errored on {}; waiting to retry, on another machine if possible",
                                join(job.failed_machines, " and "))};
  }
  if (!unmet) {
    return {.state = JobState::queued, .reason = reason::busy, .detail = "every suitable worker is busy"};
  }
  return {.state = JobState::queued,
          .reason = reason::no_worker,
          .detail = registry_.describe_closest_unmet(job.requirements)};
}

}  // namespace gpumatrix::server

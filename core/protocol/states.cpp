#include "core/protocol/states.hpp"

namespace gpumatrix {

bool has_ended(JobState state) {
  return state != JobState::queued && state != JobState::running;
}

std::string state_text(JobState state) {
  return state == JobState::not_run ? "not run" : name_of(state);
}

bool has_testable_artifacts(const Status& build) {
  return build.state == JobState::passed ||
         (build.state == JobState::failed &&
          (build.reason == reason::audit || build.reason == reason::budget));
}

bool is_excused(const JobSpec& spec, const Status& status) {
  // `allow_failure` also covers the jobs that need a failed build. Otherwise they would make the run
  // incomplete.
  if (status.state == JobState::failed || (status.reason == reason::build_failed && spec.allow_failure)) {
    return spec.allow_failure;
  }
  return spec.cell.optional && (status.state == JobState::not_run || status.state == JobState::errored);
}

bool is_retriable_failure(const Status& status) {
  return status.state == JobState::failed &&
         contains(Strings{reason::exit_code, reason::signal, reason::timeout, reason::tests}, status.reason);
}

void VerdictTally::add(JobState state, bool excused) {
  has_jobs_ = true;
  if (state == JobState::cancelled) {
    has_cancelled_job_ = true;
  } else if (state == JobState::failed && !excused) {
    has_failed_job_ = true;
  } else if (state != JobState::passed && !excused) {
    has_missing_result_ = true;
  }
}

Verdict VerdictTally::verdict() const {
  if (has_cancelled_job_) {
    return Verdict::cancelled;
  }
  if (has_failed_job_) {
    return Verdict::failed;
  }
  return has_missing_result_ || !has_jobs_ ? Verdict::incomplete : Verdict::passed;
}

}  // namespace gpumatrix

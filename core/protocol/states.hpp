#pragma once

#include <cstdint>
#include <string_view>

#include "core/matrix/job_spec.hpp"

namespace gpumatrix {

using RunId = std::int64_t;
using JobId = std::int64_t;
using AttemptId = std::int64_t;

/// The state of a job or an attempt. `failed` means that the user's code is at fault, and `errored` that the
/// infrastructure is.
enum class JobState : std::uint8_t { queued, running, passed, failed, errored, not_run, cancelled };
BOOST_DESCRIBE_ENUM(JobState, queued, running, passed, failed, errored, not_run, cancelled)

/// The result of a finished run. `incomplete` means that no job made the run fail, but some result that it
/// needs is missing, for example because a job errored or did not run.
enum class Verdict : std::uint8_t { passed, failed, incomplete, cancelled };
BOOST_DESCRIBE_ENUM(Verdict, passed, failed, incomplete, cancelled)

/// The values of Status::reason. They are strings, not an enum, so that an old client can show a new reason.
namespace reason {
// Reasons for `queued`. `no_worker` is also a reason for `not_run`, if the job cannot wait for a suitable
// worker because no more workers can register.
inline constexpr const char* build = "build";
inline constexpr const char* busy = "busy";
inline constexpr const char* no_worker = "no_worker";
inline constexpr const char* launch = "launch";
// Reasons for `failed`. In strict mode, the code of a caveat can be the reason too.
inline constexpr const char* exit_code = "exit_code";
inline constexpr const char* signal = "signal";
inline constexpr const char* timeout = "timeout";
inline constexpr const char* artifacts = "artifacts";
inline constexpr const char* prune = "prune";
inline constexpr const char* audit = "audit";
inline constexpr const char* budget = "budget";
inline constexpr const char* no_tests = "no_tests";
inline constexpr const char* tests = "tests";
inline constexpr const char* launches = "launches";
inline constexpr const char* inputs = "inputs";
inline constexpr const char* cases = "cases";
inline constexpr const char* sanitizer = "sanitizer";
inline constexpr const char* memory = "memory";
// `image` is a reason for `failed` if the container image lacks what the entry needs, and for `errored` if
// the image cannot be pulled or started. The same holds for `source`.
inline constexpr const char* image = "image";
inline constexpr const char* source = "source";
// Reasons for `errored`.
inline constexpr const char* toolkit = "toolkit";
inline constexpr const char* worker_error = "worker_error";
inline constexpr const char* worker_lost = "worker_lost";
inline constexpr const char* gpu_sick = "gpu_sick";
inline constexpr const char* disk_full = "disk_full";
inline constexpr const char* server_disk_full = "server_disk_full";
// Reasons for `not_run`.
inline constexpr const char* queue_timeout = "queue_timeout";
inline constexpr const char* build_failed = "build_failed";
inline constexpr const char* not_built = "not_built";
inline constexpr const char* cannot_link = "cannot_link";
inline constexpr const char* fail_fast = "fail_fast";
/// Only an attempt has this reason. It may have failed because it shared its GPU, so the job runs again
/// alone.
inline constexpr const char* shared_gpu = "shared_gpu";
// Reasons for `cancelled`.
inline constexpr const char* cancelled = "cancelled";
inline constexpr const char* superseded = "superseded";
}  // namespace reason

/// The state of a job or an attempt, and the reason for that state.
struct Status {
  JobState state = JobState::errored;
  std::string reason;
  /// A sentence that explains the reason to a person.
  std::string detail;
};

bool has_ended(JobState state);

/// Returns the state's name for display, such as "not run" for `not_run`.
std::string state_text(JobState state);

/// Returns true if a build with this status produced artifacts for the jobs that need it. That includes a
/// build that failed only its audit, because the audit merely predicts a failure, which the tests can then
/// confirm. It also includes a build that only exceeded its budget.
bool has_testable_artifacts(const Status& build);

/// Returns true if a test's `retries` apply to a failure with this status. They do if the test's own code
/// failed, and not if the job was set up wrongly or failed one of gpumatrix's checks.
bool is_retriable_failure(const Status& status);

/// Returns true if a job with this status does not keep the run from passing, because its entry has
/// `allow_failure` or its pool is optional.
bool is_excused(const JobSpec& spec, const Status& status);

/// Computes a run's verdict from the states of its jobs. A run with no jobs is `incomplete`.
class VerdictTally {
public:
  void add(JobState state, bool excused);
  [[nodiscard]] Verdict verdict() const;

private:
  bool has_jobs_ = false;
  bool has_failed_job_ = false;
  bool has_missing_result_ = false;
  bool has_cancelled_job_ = false;
};

}  // namespace gpumatrix

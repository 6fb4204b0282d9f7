#pragma once

#include "core/text/format.hpp"
#include "server/scheduler/scheduler.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {

using namespace server;
using namespace std::chrono_literals;

inline std::string describe(const Decision& decision) {
  if (const auto* queued = std::get_if<JobQueued>(&decision)) {
    return formatted("queue {}", queued->job);
  }
  if (const auto* started = std::get_if<AttemptStarted>(&decision)) {
    return formatted("start {} on {}{}", started->job, started->lease.worker,
                     join(started->lease.gpus, "", [](const Gpu& g) { return "/" + g.uuid; }));
  }
  if (const auto* ended = std::get_if<JobEnded>(&decision)) {
    return std::string(
        trim(formatted("{} {} {}", name_of(ended->status.state), ended->job, ended->status.reason)));
  }
  return std::holds_alternative<RunEnded>(decision) ? "run ends" : "";
}

/// Returns the decisions as a comma-separated list. AttemptEnded decisions are left out.
inline std::string describe_all(const Decisions& decisions) {
  return join(split(join(decisions, "\n", describe), "\n"), ", ");
}

/// A scheduler with a clock that the test advances. Most methods return the resulting decisions as text.
class SchedulerTest : public testing::Test {
protected:
  void use_policy(const Policy& policy) {
    scheduler = Scheduler(policy, [this] { return now; }, 0);
  }

  /// Adds the matrix's jobs as a new run. Jobs are numbered from 1 across all runs, in the order of the plan.
  std::string submit(const std::string& matrix) {
    std::vector<OpenJob> jobs;
    ++last_run;
    std::map<std::string, JobId> ids;
    const Matrix loaded = load_valid(matrix);
    for (const JobSpec& spec : plan_run(loaded, {})) {
      jobs.push_back({.id = ++last_job,
                      .run = last_run,
                      .project = loaded.project,
                      .priority = loaded.priority,
                      .fails_fast = loaded.fail_fast,
                      .requirements = requirements_of(spec),
                      .queue_timeout = spec.queue_timeout,
                      .tests_build = spec.kind == JobKind::cell && spec.cell.has_build,
                      .max_retries = spec.cell.retries});
      jobs.back().requirements.share_group = spec.cell.share > 1 ? loaded.project : "";
      if (const auto limit = max_gpus.find(loaded.project); limit != max_gpus.end() && spec.uses_gpus()) {
        jobs.back().requirements.project = loaded.project;
        jobs.back().requirements.max_project_gpus = limit->second;
      }
      for (const std::string& key : spec.needs) {
        jobs.back().inputs.push_back(ids.at(key));
      }
      ids[spec.key()] = last_job;
    }
    return describe_all(scheduler.add_jobs(jobs));
  }

  std::string claim(const WorkerId& worker) { return describe_all(scheduler.open_claim(worker, 100)); }

  std::string register_and_claim(const WorkerId& worker, WorkerInfo info) {
    info.name = worker;
    scheduler.add_worker(worker, info);
    return claim(worker);
  }

  std::string finish(JobId job, JobState state, const std::string& why = {}) {
    const Lease lease = scheduler.find_job(job)->lease.value();
    return describe_all(
        scheduler.finish_attempt(lease.worker, lease.attempt, {.state = state, .reason = why}));
  }

  /// Submits a matrix with one build, and passes the build on a separate worker. Returns the decisions that
  /// follow from the pass.
  std::string submit_built(const std::string& matrix) {
    const JobId build = last_job + 1;
    submit(matrix);
    register_and_claim("builder", worker_with({"12.4"}));
    return finish(build, JobState::passed);
  }

  /// Advances the clock and runs one tick.
  std::string advance(Duration time) {
    now += time;
    return describe_all(scheduler.tick());
  }

  [[nodiscard]] std::string why(JobId job) const {
    const Status status = scheduler.waiting_status(*scheduler.find_job(job));
    return status.reason + ": " + status.detail;
  }

  Time now{1000h};
  Scheduler scheduler{{}, [this] { return now; }, 0};
  RunId last_run = 0;
  JobId last_job = 0;
  /// The most GPUs that each of these projects may hold.
  std::map<std::string, int> max_gpus;
};

}  // namespace gpumatrix::test

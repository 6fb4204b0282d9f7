#include "server/farm/case_failures.hpp"

#include <set>

#include "core/cuda/gpu_facts.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::int64_t max_failures = 100;

using Observations = std::vector<CaseObservation>;

/// Returns the value that all failures have and no pass has, if some pass has another value. An empty value
/// is unknown.
std::string find_common_value(const Observations& observations,
                              std::string (*value_of)(const CaseObservation&)) {
  std::set<std::string> failed;
  std::set<std::string> passed;
  for (const CaseObservation& observation : observations) {
    std::set<std::string>& values = observation.has_failed ? failed : passed;
    values.insert(value_of(observation));
  }
  passed.erase("");
  return failed.size() == 1 && !passed.empty() && !passed.contains(*failed.begin()) ? *failed.begin() : "";
}

std::string generation_of(const CaseObservation& observation) {
  if (!observation.gpu) {
    return {};
  }
  const GpuFacts* facts = find_gpu(observation.gpu->capability);
  return facts == nullptr || facts->is_tegra() ? observation.gpu->capability.sm_name()
                                               : pool_label(std::string(facts->generation));
}

std::string toolkit_of(const CaseObservation& observation) {
  return observation.cuda.precision() == 0 ? "" : "CUDA " + observation.cuda.text();
}

std::string card_of(const CaseObservation& observation) {
  return observation.gpu ? formatted("the card {} ({})", observation.gpu->uuid, observation.gpu->model) : "";
}

/// A test job that has reported cases.
struct ReportedJob {
  JobId id = 0;
  TestSeries series;
  bool untrusted = false;
  AttemptId attempt = 0;
  CaseObservation place;
};

std::vector<ReportedJob> reported_jobs(const RunSummary& run, Tables& tables) {
  std::vector<ReportedJob> jobs;
  tables.jobs.visit(run.id, [&](const JobRecord& job) {
    const bool is_test = job.spec.kind == JobKind::cell && job.attempt;
    if (const auto attempt = is_test ? tables.attempts.find(job.attempt.value_or(0)) : std::nullopt;
        attempt && attempt->view.tests) {
      const AttemptView& view = attempt->view;
      jobs.push_back({.id = job.id,
                      .series = TestSeries::of(run.project, job.spec),
                      .untrusted = run.untrusted,
                      .attempt = view.id,
                      .place = CaseObservation{
                          .has_failed = view.tests.value_or(TestCounts()).failed > 0,
                          .cuda = job.spec.cuda,
                          .gpu = view.gpus.empty() ? std::nullopt : std::optional(view.gpus.front())}});
    }
  });
  return jobs;
}

std::string summarize(const CaseFailure& failure) {
  Strings parts;
  if (failure.base) {
    parts.push_back(
        formatted("{} run {}", failure.is_new ? "new since" : "already failing in", *failure.base));
  }
  if (failure.is_flaky) {
    parts.emplace_back("known to be flaky");
  }
  if (!failure.confined_to.empty()) {
    parts.push_back("only on " + failure.confined_to);
  }
  return parts.empty() ? "there is no base run to compare with" : join(parts, "; ");
}

/// Explains the failures of one run.
class FailureAnalysis {
public:
  FailureAnalysis(const RunSummary& run, Tables& tables)
      : tables_(tables), jobs_(reported_jobs(run, tables)) {
    const bool has_failures =
        std::ranges::any_of(jobs_, [](const ReportedJob& job) { return job.place.has_failed; });
    if (const auto base = has_failures ? tables.runs.find_base_run(run) : std::nullopt) {
      base_ = base->id;
      base_jobs_ = reported_jobs(*base, tables);
      std::erase_if(base_jobs_, [](const ReportedJob& job) { return !job.place.has_failed; });
    }
  }

  std::vector<CaseFailure> find(std::optional<JobId> only_job) {
    std::vector<CaseFailure> failures;
    std::set<std::pair<std::string, std::string>> seen;
    for (const ReportedJob& job : jobs_) {
      if (!job.place.has_failed || only_job.value_or(job.id) != job.id) {
        continue;
      }
      for (const TestCase& test : tables_.test_cases.failed_in(job.attempt, max_failures)) {
        if (std::ssize(failures) == max_failures) {
          return failures;
        }
        if (seen.emplace(job.series.test, test.key()).second) {
          failures.push_back(explain(job.series.test, test, only_job));
        }
      }
    }
    return failures;
  }

private:
  CaseFailure explain(const std::string& test_name, const TestCase& test, std::optional<JobId> only_job) {
    CaseFailure failure{.test = test_name, .suite = test.suite, .name = test.name, .base = base_};
    Observations observations;
    for (const ReportedJob& job : jobs_) {
      const auto outcome =
          job.series.test == test_name
              ? tables_.test_cases.outcome_in(job.attempt, storage_series(job.series, job.untrusted), test)
              : std::nullopt;
      if (!outcome || outcome == TestOutcome::skipped) {
        continue;
      }
      observations.emplace_back(job.place).has_failed = outcome == TestOutcome::failed;
      if (outcome == TestOutcome::failed && only_job.value_or(job.id) == job.id) {
        failure.jobs.push_back(job.id);
        failure.is_new = failure.is_new || (base_ && !has_failed_in_base(job.series, test));
        failure.is_flaky = failure.is_flaky || tables_.test_cases.is_flaky(job.series, test);
      }
    }
    failure.confined_to = find_confinement(observations);
    failure.summary = summarize(failure);
    return failure;
  }

  bool has_failed_in_base(const TestSeries& series, const TestCase& test) {
    return std::ranges::any_of(base_jobs_, [&](const ReportedJob& job) {
      return job.series == series &&
             tables_.test_cases.outcome_in(job.attempt, series, test) == TestOutcome::failed;
    });
  }

  Tables& tables_;
  std::vector<ReportedJob> jobs_;
  std::optional<RunId> base_;
  /// The base run's jobs that have failed cases.
  std::vector<ReportedJob> base_jobs_;
};

}  // namespace

std::string find_confinement(const Observations& observations) {
  for (const auto value_of : {generation_of, toolkit_of}) {
    if (std::string value = find_common_value(observations, value_of); !value.empty()) {
      return value;
    }
  }
  // A single failure is always on one card, so that says nothing.
  return std::ranges::count_if(observations, &CaseObservation::has_failed) > 1
             ? find_common_value(observations, card_of)
             : "";
}

std::vector<CaseFailure> find_case_failures(const RunSummary& run, std::optional<JobId> only_job,
                                            Tables& tables) {
  const Transaction snapshot(tables.database, Transaction::Access::read);
  return FailureAnalysis(run, tables).find(only_job);
}

}  // namespace gpumatrix::server

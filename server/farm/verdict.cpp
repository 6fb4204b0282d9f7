#include "server/farm/verdict.hpp"

#include <ranges>

#include "core/binary/device/kernel_names.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "server/farm/shards.hpp"

namespace gpumatrix::server {
namespace {

/// A run's summary keeps at most this many caveats with the same `code`. Each job still stores all of its
/// own.
constexpr int max_summary_caveats = 10;

/// True if this caveat turns a pass into a failure in strict mode.
bool fails_strict_job(const Caveat& caveat) {
  return contains(
      Strings{caveat::no_gpu_work, caveat::toolkit_unused, caveat::stale_artifact, caveat::not_inspected},
      caveat.code);
}

std::string with_trace_note(const std::string& sentence, const AttemptFacts& facts) {
  return facts.trace_note.empty() ? sentence : formatted("{}. {}", sentence, facts.trace_note);
}

std::vector<Caveat> caveats_of_build(const JobSpec& spec, const AttemptFacts& facts) {
  std::vector<Caveat> caveats;
  if (spec.has_toolkit() && facts.nvcc.empty() && !facts.only_repackaged) {
    caveats.push_back({.code = caveat::toolkit_unused, .message = toolkit_unused_message(spec.compiler)});
  }
  if (const auto stale = find_stale_artifact_message(facts.warnings)) {
    caveats.push_back({.code = caveat::stale_artifact, .message = *stale});
  }
  if (!facts.not_inspected.empty()) {
    std::string message = facts.not_inspected.front();
    if (facts.not_inspected.size() > 1) {
      message += "; other artifacts are affected too";
    }
    caveats.push_back({.code = caveat::not_inspected, .message = message});
  }
  return caveats;
}

std::vector<Caveat> caveats_of_test(const CellSpec& test, const AttemptFacts& facts) {
  if (!test.trace) {
    return {};
  }
  if (!facts.gpu_work) {
    return {
        {.code = caveat::not_traced,
         .message =
             "the test's kernel launches were not traced, so it is not known to have used the GPU; see the "
             "job's warnings for the cause, or upgrade the worker if there are none"}};
  }
  // The cases of one shard may well need no GPU, so only the launches of all shards together count.
  const std::optional<std::int64_t> launches =
      test.is_shard() ? facts.shard.value_or(ShardFacts()).total_launches : facts.gpu_work->launches;
  if (launches == 0) {
    return {{.code = caveat::no_gpu_work, .message = with_trace_note("the test launched no kernel", facts)}};
  }
  if (!facts.unconfirmed_launches.empty()) {
    return {{.code = caveat::not_traced,
             .message = formatted("some kernels in the trace have no name, so the test is not known to have "
                                  "launched '{}'",
                                  join(facts.unconfirmed_launches, "', '"))}};
  }
  return {};
}

/// Returns the caveats of an attempt that has passed.
std::vector<Caveat> caveats_of(const JobSpec& spec, const AttemptFacts& facts) {
  return spec.kind == JobKind::build ? caveats_of_build(spec, facts) : caveats_of_test(spec.cell, facts);
}

Strings unmatched_globs(const Strings& globs, const std::vector<LaunchedKernel>& kernels) {
  Strings unmatched;
  for (const std::string& glob : globs) {
    const auto matches = [&](const LaunchedKernel& kernel) {
      return kernel_glob_matches(glob, kernel.name, kernel.demangled);
    };
    if (std::ranges::none_of(kernels, matches)) {
      unmatched.push_back(glob);
    }
  }
  return unmatched;
}

bool script_has_run(const AttemptFacts& facts) {
  return facts.exit_code || facts.signal || facts.stuck;
}

/// True if the attempt failed, or if it errored after its script had run.
bool has_failed(const AttemptView& attempt) {
  return attempt.state == JobState::failed || (attempt.state == JobState::errored && script_has_run(attempt));
}

/// Returns the `flaky` caveat if a job that has passed also has a failed attempt. An attempt that was lost to
/// an infrastructure failure before its script ended does not count.
std::optional<Caveat> find_flakiness(const std::vector<AttemptRecord>& attempts) {
  const auto failures = std::ranges::count_if(attempts, has_failed, &AttemptRecord::view);
  if (failures == 0) {
    return std::nullopt;
  }
  const AttemptView& first = std::ranges::find_if(attempts, has_failed, &AttemptRecord::view)->view;
  constexpr std::size_t max_quoted_bytes = 300;
  const std::string cause =
      printable(first.detail.substr(0, std::min(first.detail.find('\n'), max_quoted_bytes)));
  return Caveat{.code = caveat::flaky,
                .message = formatted("the job passed only on a retry, after {}{}{}",
                                     count_of(static_cast<std::size_t>(failures), "failed attempt"),
                                     cause.empty() ? "" : ": ", cause)};
}

/// Returns what the worker reported about the attempt that gave the job its status. The result is empty if
/// there is no such attempt.
AttemptFacts facts_of_deciding_attempt(const JobRecord& job, const std::vector<AttemptRecord>& attempts) {
  for (const AttemptRecord& attempt : attempts) {
    if (attempt.view.id == job.attempt) {
      return attempt.view;
    }
  }
  return {};
}

}  // namespace

AttemptResult judge_result(const JobSpec& spec, AttemptResult result,
                           const std::optional<std::vector<AttemptFacts>>& other_shards) {
  if (result.state != JobState::passed) {
    return result;
  }
  const auto fail = [&](const std::string& reason, const std::string& detail) {
    result.state = JobState::failed;
    result.reason = reason;
    result.detail = detail;
    result.disagrees = false;
  };
  const Strings unmatched = unmatched_globs(spec.cell.launches, result.kernels);
  if (spec.cell.is_shard()) {
    ShardFacts shard = result.shard.value_or(ShardFacts());
    shard.missed_launches = unmatched;
    result.shard = shard;
    if (other_shards) {
      result = judge_shards(spec.cell, std::move(result), *other_shards);
    }
  } else if (!unmatched.empty() && result.gpu_work && !result.has_unnamed_kernels) {
    // Fail the test for a kernel that it did not launch only if the trace is complete. A missing or
    // incomplete trace is not the test's fault, and gives a caveat instead.
    fail(reason::launches,
         with_trace_note(formatted("the test launched {}, and none matches '{}'",
                                   count_of(result.kernels.size(), "kernel"), join(unmatched, "' or '")),
                         result));
  } else {
    result.unconfirmed_launches = unmatched;
  }
  if (result.state != JobState::passed) {
    return result;
  }
  const std::vector<Caveat> caveats = caveats_of(spec, result);
  if (const auto forbidden = std::ranges::find_if(caveats, fails_strict_job);
      spec.strict && forbidden != caveats.end()) {
    fail(forbidden->code, forbidden->message);
  }
  return result;
}

const AttemptView* find_unresolved_failure(const std::vector<AttemptRecord>& attempts) {
  for (const AttemptRecord& attempt : std::views::reverse(attempts)) {
    const AttemptView& view = attempt.view;
    if (view.state == JobState::passed) {
      return nullptr;
    }
    if (has_failed(view)) {
      return &view;
    }
  }
  return nullptr;
}

JobAssessment assess_job(const JobRecord& job, const std::vector<AttemptRecord>& attempts) {
  const AttemptFacts facts = facts_of_deciding_attempt(job, attempts);
  const bool has_unresolved_failure =
      job.status.state != JobState::failed && find_unresolved_failure(attempts) != nullptr;
  const JobSpec& spec = job.spec;
  const JobState state = job.status.state;
  JobAssessment assessment;
  // An optional pool excuses a test that could not run. It does not excuse one that failed in an earlier
  // attempt and has not passed since.
  assessment.excused = is_excused(spec, job.status) && (spec.allow_failure || !has_unresolved_failure);
  assessment.required = !spec.allow_failure && !assessment.excused;
  if (spec.uses_gpus() && (state == JobState::passed || state == JobState::failed)) {
    const bool has_launched = facts.gpu_work && facts.gpu_work->launches > 0;
    assessment.tested = has_launched || (!spec.cell.trace && script_has_run(facts));
  }
  if (state == JobState::passed) {
    assessment.caveats = caveats_of(spec, facts);
    if (const auto flaky = find_flakiness(attempts)) {
      assessment.caveats.push_back(*flaky);
    }
  }
  for (Caveat& caveat : assessment.caveats) {
    caveat.job = job.id;
  }
  return assessment;
}

void RunTally::add(JobState state, const JobAssessment& job) {
  verdict_.add(state, job.excused);
  if (job.required && job.tested && state == JobState::passed) {
    is_tested_ = true;
  }
  for (const Caveat& caveat : job.caveats) {
    if (job.required && caveat.code != caveat::flaky) {
      has_blocking_caveat_ = true;
    }
    int& count = caveat_counts_[caveat.code];
    ++count;
    if (count <= max_summary_caveats) {
      caveats_.push_back(caveat);
    }
  }
}

RunOutcome RunTally::outcome(bool is_narrowed, bool must_test) const {
  RunOutcome outcome{.verdict = verdict_.verdict(), .caveats = caveats_};
  if (outcome.verdict != Verdict::passed) {
    return outcome;
  }
  if (!is_tested_) {
    outcome.caveats.push_back(
        {.code = caveat::untested, .message = "no required test is known to have passed on a GPU"});
    outcome.verdict = must_test ? Verdict::incomplete : Verdict::passed;
  }
  outcome.ready = is_tested_ && !is_narrowed && !has_blocking_caveat_;
  return outcome;
}

}  // namespace gpumatrix::server

#include "worker/steps/result.hpp"

#include "core/binary/audit/findings.hpp"
#include "core/text/format.hpp"
#include "worker/steps/explanation.hpp"
#include "worker/steps/status.hpp"

namespace gpumatrix::worker {
namespace {

void add_report(AttemptResult& result, const ReportFacts& report) {
  std::ranges::copy(report.warnings, std::back_inserter(result.warnings));
  if (report.error.empty()) {
    result.tests = report.counts;
    result.cases = report.cases;
    result.shard = report.shard;
  }
}

void add_findings(AttemptResult& result, const std::vector<TestCase>& findings) {
  TestCounts counts = result.tests.value_or(TestCounts());
  counts.failed += static_cast<int>(findings.size());
  result.tests = counts;
  result.cases.insert(result.cases.begin(), findings.begin(), findings.end());
}

/// Warns about a script that passed, but took most of its time limit.
void warn_of_time_limit(AttemptResult& result, const JobSpec& spec, Duration elapsed) {
  constexpr int warning_percent = 80;
  if (result.state == JobState::passed && elapsed * 100 > spec.script.timeout * warning_percent) {
    result.warnings.push_back(formatted("the script took {} of its time limit of {}; raise 'timeout'{}",
                                        format_duration(elapsed), format_duration(spec.script.timeout),
                                        spec.kind == JobKind::cell ? ", or add 'shards'" : ""));
  }
}

void add_trace(AttemptResult& result, const LaunchTrace& trace, const TraceExplanation& explanation) {
  result.gpu_work = {.launches = trace.launches, .kernels = static_cast<int>(trace.kernels.size())};
  result.kernels = trace.kernels;
  result.has_unnamed_kernels = !trace.has_all_names;
  result.trace_note = explanation.text;
  // A test can pass although the driver rejected some of its kernels, for example by falling back to the CPU,
  // so warn about that. A test that launched no kernel at all gets a caveat from the server instead.
  if (result.state == JobState::passed && trace.launches > 0 && explanation.is_significant) {
    result.warnings.push_back("the test passed, but some of its GPU code did not run. " + explanation.text);
  }
}

Strings describe_unread_code(const AuditReport& audit) {
  Strings messages;
  for (const AuditFinding& finding : audit.findings) {
    if (finding.code == audit_code::not_inspected) {
      messages.push_back(describe_finding(finding));
    }
  }
  return messages;
}

}  // namespace

AttemptResult make_attempt_result(const Assignment& assignment, const JobFacts& facts) {
  const ExecutionFacts& execution = facts.execution;
  const ScriptExit exit = execution.exit.value_or(ScriptExit());
  AttemptResult result{decide_status(assignment, facts),
                       AttemptFacts{.exit_code = exit.code,
                                    .signal = exit.signal,
                                    .nvcc = execution.nvcc,
                                    .host_compiler = execution.host_compiler,
                                    .image = facts.image,
                                    .pruned = execution.pruned,
                                    .warnings = execution.warnings,
                                    .audited = execution.audit.has_value(),
                                    .prediction = facts.prediction,
                                    .reused_from = facts.reused_from,
                                    .links = execution.links,
                                    .stuck = exit.stuck,
                                    .only_repackaged = execution.only_repackaged,
                                    .toolkit_fatbins = execution.toolkit_fatbins}};
  result.artifacts = facts.artifacts;
  result.audit = execution.audit;
  result.inventory = facts.inventory;
  if (execution.audit) {
    result.not_inspected = describe_unread_code(*execution.audit);
  }
  result.build_key = facts.build_key;
  result.quarantined = facts.quarantined;
  if (execution.exit) {
    result.peak_memory_bytes = exit.use.peak_memory_bytes;
    result.cpu_time = exit.use.cpu_time;
  }
  if (exit.use.reached_process_limit && exit.succeeded()) {
    result.warnings.push_back(describe_process_limit(facts.limits));
  }
  if (exit.stuck) {
    add_unique(result.warnings, std::string("some of the job's processes could not be killed"));
  }
  if (facts.report) {
    add_report(result, *facts.report);
  }
  if (facts.sanitizer && !facts.sanitizer->findings.empty()) {
    add_findings(result, facts.sanitizer->findings);
  }
  if (result.reason == reason::shared_gpu) {
    // These failures say nothing about the cases, so they must not enter their history.
    result.tests.reset();
    result.cases.clear();
  }
  warn_of_time_limit(result, assignment.spec, exit.elapsed);
  if (execution.trace) {
    add_trace(result, *execution.trace, explain_trace(assignment, facts));
  }
  if (assignment.spec.kind == JobKind::cell && execution.exit && !exit.succeeded()) {
    result.cuda_error = explain_failure(assignment, facts).cuda_error;
  }
  result.disagrees = contradicts_prediction(result);
  return result;
}

}  // namespace gpumatrix::worker

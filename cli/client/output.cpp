#include "cli/client/output.hpp"

#include "cli/client/outage.hpp"
#include "cli/render/summary.hpp"
#include "cli/support/report_file.hpp"
#include "core/process/environment.hpp"
#include "core/protocol/junit.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

constexpr int log_tail_bytes = 8192;

ExitCode exit_code_for(std::optional<Verdict> verdict) {
  if (verdict == Verdict::passed) {
    return ExitCode::passed;
  }
  return verdict == Verdict::failed ? ExitCode::failed : ExitCode::incomplete;
}

/// Fetches why a run's jobs did not pass, which kernels ran, and what changed since its base run. A server
/// from the first release answers these requests with 404. The analysis is then empty, and the rest of the
/// report is still printed.
RunAnalysis fetch_analysis(net::ApiClient& client, const RunView& run) {
  RunAnalysis analysis;
  try {
    client.with_retries(
        [&] {
          analysis.causes = client.get<RunCauses>(formatted("runs/{}/causes", run.id));
          analysis.changes = client.get<RunChanges>(formatted("runs/{}/changes", run.id));
          analysis.kernels = client.list<EntryKernels>(formatted("runs/{}/kernels", run.id));
          analysis.diffs = client.list<EntryDiff>(formatted("runs/{}/diffs", run.id));
          analysis.failures = client.list<CaseFailure>(formatted("runs/{}/failures", run.id));
        },
        OutageHandler());
  } catch (const net::ApiError& error) {
    if (error.status() != 404) {
      throw;
    }
  }
  return analysis;
}

}  // namespace

void OutputFlags::declare(Command& command) {
  command.flag("--json", json, "Print the result as JSON");
  command.option("--junit", "FILE", &junit,
                 "Write a JUnit XML report that lists each job and the test cases that it reported");
  command.option("--summary", "FILE", &summary,
                 "Append a Markdown summary to this file (default: $GITHUB_STEP_SUMMARY)");
  command.option("--annotations", "FILE", &annotations,
                 "Write matrix problems and job failures as a GitLab Code Quality report");
}

void OutputFlags::reset_reports() const {
  for (const std::string* file : {&junit, &annotations, &summary}) {
    if (!file->empty()) {
      write_report(*file, "", file == &summary ? std::ios::app : std::ios::trunc);
    }
  }
}

Output::Output(OutputFlags flags, const fs::path& matrix, std::string server_url)
    : flags_(std::move(flags)),
      server_url_(std::move(server_url)),
      annotations_(matrix, flags_.annotations) {}

ExitCode Output::print(net::ApiClient& client, const RunView& run) {
  const auto with_retries = [&](const std::function<void()>& action) {
    client.with_retries(action, OutageHandler());
  };
  const auto log_tail = [&](JobId job) {
    std::string tail;
    with_retries(
        [&] { tail = client.send({.target = formatted("jobs/{}/log?tail={}", job, log_tail_bytes)}); });
    return tail;
  };
  const auto fetch_test_cases = [&](const JobView& cell) {
    std::vector<TestCase> cases;
    with_retries([&] { cases = client.list<TestCase>(formatted("jobs/{}/tests", cell.id)); });
    return cases;
  };
  if (!flags_.junit.empty()) {
    write_file(flags_.junit, junit_report(run, fetch_test_cases));
  }
  // In a container, GITHUB_STEP_SUMMARY may name a file that exists only on the host. The summary is then
  // skipped, because a write error would change the exit code.
  const std::string inherited = own_variable("GITHUB_STEP_SUMMARY");
  const std::string summary_file =
      flags_.summary.empty() && fs::exists(inherited) ? inherited : flags_.summary;
  RunAnalysis analysis;
  if (!flags_.json || !summary_file.empty()) {
    analysis = fetch_analysis(client, run);
  }
  if (flags_.json) {
    print_result(encode_json(run, JsonLayout::indented) + "\n");
  } else {
    print_result(render_report(run, analysis, log_tail));
  }
  annotations_.add(run);
  if (!summary_file.empty()) {
    const std::string link = server_url_.empty() ? "" : formatted("{}/#/runs/{}", server_url_, run.id);
    write_report(summary_file, render_summary(run, analysis, link, log_tail), std::ios::app);
  }
  return exit_code_for(run.verdict);
}

void Output::print_id(const RunView& run) const {
  print_result((flags_.json ? encode_json(run, JsonLayout::indented) : std::to_string(run.id)) + "\n");
}

}  // namespace gpumatrix::cli

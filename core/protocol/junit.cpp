#include "core/protocol/junit.hpp"

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    out +=
        std::string_view("&<>\"\n").contains(c) ? formatted("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return out;
}

/// The element that marks a case as something other than a pass; empty for a pass.
std::string element_for(const JobView& job) {
  if (job.state == JobState::passed) {
    return {};
  }
  if (job.excused) {
    return "skipped";
  }
  return job.state == JobState::failed ? "failure" : "error";
}

std::string test_case(const JobView& job) {
  // Jenkins splits a class name at its last dot.
  std::string entry = job.entry;
  std::ranges::replace(entry, '.', '_');
  const Duration time = job.attempt && job.attempt->finished_at
                            ? *job.attempt->finished_at - job.attempt->started_at
                            : Duration(0);
  const std::string head =
      formatted(R"(    <testcase classname="{}" name="{}" time="{:.3f}")", escaped(entry),
                escaped(job.title()), std::chrono::duration<double>(time).count());
  std::string body;
  if (const std::string element = element_for(job); !element.empty()) {
    body += formatted("      <{0} message=\"{1}\">{1}</{0}>\n", element,
                      escaped(name_of(job.state) + ": " + job.detail));
  }
  if (job.attempt && !job.attempt->warnings.empty()) {
    body += formatted("      <system-err>{}</system-err>\n", escaped(join(job.attempt->warnings, "\n")));
  }
  return body.empty() ? head + "/>\n" : formatted("{}>\n{}    </testcase>\n", head, body);
}

}  // namespace

std::string junit_report(const RunView& run) {
  const auto count = [&](std::string_view element) {
    return std::ranges::count(run.jobs, element, element_for);
  };
  const std::string name = run.narrowed.empty()
                               ? run.project
                               : formatted("{} (narrowed by {})", run.project, join(run.narrowed, ", "));
  return formatted(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{}" tests="{}" failures="{}" errors="{}" skipped="{}">
{}  </testsuite>
</testsuites>
)",
                   escaped(name), run.jobs.size(), count("failure"), count("error"), count("skipped"),
                   join(run.jobs, "", test_case));
}

}  // namespace gpumatrix

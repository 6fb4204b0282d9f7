#include "worker/suite/sanitizer.hpp"

#include <pugixml.hpp>

#include "core/text/format.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix::worker {
namespace {

/// Returns a place in device code, such as "fill at fill.cu:7". Without -lineinfo, there is only the
/// kernel.
std::string describe_place(const pugi::xml_node& where) {
  const std::string function = where.child_value("func");
  const std::string path = where.child_value("path");
  return path.empty() ? function
                      : formatted("{} at {}:{}", function, fs::path(path).filename().native(),
                                  where.child_value("line"));
}

/// Returns a line of a finding's message, such as "write in fill at /src/fill.cu:7".
std::string describe_frame(const std::string& introduction, const pugi::xml_node& frame) {
  const std::string path = frame.child_value("path");
  return formatted("\n{} {} {}", introduction, frame.child_value("func"),
                   path.empty() ? "(compile with -lineinfo to get the line)"
                                : formatted("at {}:{}", path, frame.child_value("line")));
}

TestCase read_record(const pugi::xml_node& record, SanitizerTool tool) {
  TestCase finding{.suite = name_of(tool), .outcome = TestOutcome::failed};
  const pugi::xml_node what = record.child("what");
  finding.message = *what.child_value("text") != '\0' ? what.child_value("text") : record.child_value("kind");
  // A race has two or more places, each inside an element with the direction of its access.
  std::vector<pugi::xml_node> holders{record};
  std::ranges::copy(what.children(), std::back_inserter(holders));
  for (const pugi::xml_node& holder : holders) {
    pugi::xml_node outermost = holder.child("where");
    if (outermost.empty()) {
      continue;
    }
    const std::string direction = lower(holder.child_value("direction"));
    finding.message += describe_frame(direction.empty() ? "in" : direction + " in", outermost);
    // The place is often in a function of CUDA's headers, such as atomicAdd. The last caller is the kernel.
    for (const pugi::xml_node& caller : holder.child("deviceStack").children("frame")) {
      finding.message += describe_frame("called from", caller);
      outermost = caller;
    }
    if (finding.name.empty()) {
      finding.name = describe_place(outermost);
    }
  }
  if (finding.name.empty()) {
    finding.name = finding.message;
  }
  return finding;
}

}  // namespace

Strings sanitizer_command(const fs::path& program, SanitizerTool tool, const JobSpec& spec,
                          const fs::path& job_path) {
  // Any exit code but 0 would do. Without one, the sanitizer exits 0 despite its findings.
  constexpr const char* error_exit_code = "86";
  Strings command{program,
                  "--tool",
                  name_of(tool),
                  "--target-processes",
                  "all",
                  "--error-exitcode",
                  error_exit_code,
                  "--launch-timeout",
                  "0",
                  "--xml",
                  "--save",
                  job_path / sanitizer_folder_name / "%p.xml"};
  const auto add = [&](const Strings& more) { command.insert(command.end(), more.begin(), more.end()); };
  if (tool == SanitizerTool::memcheck) {
    // Libraries make failing calls on purpose, to find out what a GPU supports.
    add({"--report-api-errors", "no"});
  }
  if (tool == SanitizerTool::racecheck && spec.resources.cpus > 0) {
    add({"--racecheck-num-workers", std::to_string(spec.resources.cpus)});
  }
  if (spec.cell.is_shard()) {
    add({"--require-cuda-init", "no"});
  }
  if (!spec.cell.suppressions.empty()) {
    add({"--suppressions", job_path / "source" / spec.cell.suppressions});
  }
  return command;
}

std::vector<TestCase> parse_sanitizer_report(std::string_view xml, SanitizerTool tool) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size());
  const pugi::xml_node root = document.child("ComputeSanitizerOutput");
  if (!parsed || root.empty()) {
    throw InputError("the sanitizer's report is incomplete, or is not in a known format");
  }
  std::vector<TestCase> findings;
  for (const pugi::xml_node& record : root.children()) {
    if (equal_ignoring_case(record.child_value("level"), "info")) {
      continue;
    }
    TestCase finding = read_record(record, tool);
    if (std::ranges::find(findings, finding.name, &TestCase::name) == findings.end()) {
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace gpumatrix::worker

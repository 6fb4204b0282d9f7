#include "core/protocol/junit.hpp"

#include <pugixml.hpp>
#include <sstream>

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// The size limit of the report, because GitLab rejects one of 30 MB or more. Beyond this size, the cases
/// that are copied from the tests' JUnit reports are dropped. The one case for each job is always written,
/// because those cases decide whether the report shows a pass.
constexpr std::size_t max_report_bytes = 25'000'000;

constexpr const char* indent = "  ";

/// The content of one <testcase> element.
struct Case {
  std::string class_name;
  std::string name;
  Duration time{0};
  /// The child element that gives the result: "failure", "error" or "skipped". It is empty for a pass.
  std::string element;
  std::string message;
  std::string warnings;
  /// The message of an earlier attempt that failed.
  std::optional<std::string> earlier_failure;
};

/// Adds an attribute, without the characters that XML does not allow.
void add_attribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = printable(value).c_str();
}

/// Returns the number of bytes that an element takes in the report, at the given depth of nesting.
std::size_t printed_size(pugi::xml_node node, unsigned depth) {
  std::ostringstream text;
  node.print(text, indent, pugi::format_default, pugi::encoding_utf8, depth);
  return text.view().size();
}

/// Fills in one <testsuite> element.
class Suite {
public:
  explicit Suite(pugi::xml_node parent) : node_(parent.append_child("testsuite")) {}

  /// Appends a <testcase> element, and returns it.
  pugi::xml_node add(Case test) {
    // GitLab keeps only the first of two cases with the same name, so number the repeats.
    if (const int uses = ++name_uses_[test.class_name + "\n" + test.name]; uses > 1) {
      test.name += formatted(" ({})", uses);
    }
    ++counts_[test.element];
    ++total_;

    pugi::xml_node node = node_.append_child("testcase");
    add_attribute(node, "classname", test.class_name);
    add_attribute(node, "name", test.name);
    add_attribute(node, "time", formatted("{:.3f}", std::chrono::duration<double>(test.time).count()));
    if (!test.element.empty()) {
      const pugi::xml_node result = node.append_child(test.element.c_str());
      add_attribute(result, "message", test.message);
      result.text() = printable(test.message).c_str();
    }
    if (test.earlier_failure) {
      // These are the elements of Maven Surefire, which Jenkins and most other readers know.
      pugi::xml_node earlier = node.append_child(test.element.empty() ? "flakyFailure" : "rerunFailure");
      add_attribute(earlier, "message", *test.earlier_failure);
      earlier.append_child("stackTrace").text() = printable(*test.earlier_failure).c_str();
    }
    if (!test.warnings.empty()) {
      node.append_child("system-err").text() = printable(test.warnings).c_str();
    }
    return node;
  }

  /// Sets the suite's name and its counts of cases, and returns the element.
  pugi::xml_node finish(const std::string& name) {
    add_attribute(node_, "name", name);
    node_.append_attribute("tests") = total_;
    node_.append_attribute("failures") = counts_["failure"];
    node_.append_attribute("errors") = counts_["error"];
    node_.append_attribute("skipped") = counts_["skipped"];
    return node_;
  }

private:
  pugi::xml_node node_;
  std::map<std::string, int> name_uses_;
  /// The number of cases for each value of Case::element.
  std::map<std::string, int> counts_;
  int total_ = 0;
};

/// Replaces dots with underscores, because Jenkins splits a class name at its last dot.
std::string without_dots(std::string text) {
  std::ranges::replace(text, '.', '_');
  return text;
}

std::string describe(const Caveat& caveat) {
  return formatted("caveat {}: {}", caveat.code, caveat.message);
}

/// Adds <properties> to the suite that say whether the run is ready to ship, and list the codes of its
/// caveats.
void add_properties(pugi::xml_node suite, const RunSummary& run) {
  pugi::xml_node properties = suite.prepend_child("properties");
  const auto add_property = [&](std::string_view name, std::string_view value) {
    const pugi::xml_node property = properties.append_child("property");
    add_attribute(property, "name", name);
    add_attribute(property, "value", value);
  };
  add_property("ready", run.ready ? "true" : "false");
  for (const std::string& code : caveat_codes(run.caveats)) {
    add_property("caveat", code);
  }
}

/// Returns the test case that represents a whole job.
Case job_case(const JobView& job) {
  Case test{.class_name = without_dots(job.entry),
            .name = job.title(),
            .message = name_of(job.state) + ": " + job.detail};
  if (job.excused) {
    test.element = "skipped";
  } else if (job.state != JobState::passed) {
    test.element = job.state == JobState::failed ? "failure" : "error";
  }
  if (job.attempt) {
    test.time = job.attempt->finished_at.value_or(job.attempt->started_at) - job.attempt->started_at;
  }
  if (const auto flaky = std::ranges::find(job.caveats, caveat::flaky, &Caveat::code);
      flaky != job.caveats.end()) {
    test.earlier_failure = flaky->message;
  }
  Strings warnings;
  std::ranges::transform(job.caveats, std::back_inserter(warnings), describe);
  std::ranges::move(job.other_warnings(), std::back_inserter(warnings));
  test.warnings = join(warnings, "\n");
  return test;
}

/// Converts one test case from the JUnit report that the job `cell` wrote.
Case reported_case(const TestCase& reported, const JobView& cell) {
  const std::string suite = reported.suite.empty() ? "tests" : reported.suite;
  Case test{.class_name = without_dots(cell.title()) + "." + without_dots(suite),
            .name = reported.name,
            .time = reported.time,
            .message = reported.message,
            .earlier_failure = reported.earlier_failure};
  if (reported.outcome != TestOutcome::passed) {
    test.element = reported.outcome == TestOutcome::failed && !cell.excused ? "failure" : "skipped";
  }
  return test;
}

/// Adds a suite with the test cases that the job `cell` reported, stopping once they take `available_bytes`.
/// Returns the size of the suite in bytes.
std::size_t add_cell_suite(pugi::xml_node root, const JobView& cell, const std::vector<TestCase>& cases,
                           std::size_t available_bytes) {
  Suite suite(root);
  std::size_t bytes = 0;
  for (const TestCase& reported : cases) {
    if (bytes >= available_bytes) {
      break;
    }
    bytes += printed_size(suite.add(reported_case(reported, cell)), 2);
  }
  return printed_size(suite.finish(cell.title()), 1);
}

}  // namespace

/// The report under construction. It is defined here to keep pugixml out of the header.
struct JunitReport::State {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("testsuites");
  Suite jobs{root};
  std::vector<JobView> cells_with_reports;
};

JunitReport::JunitReport() : state_(std::make_unique<State>()) {}

JunitReport::~JunitReport() = default;

void JunitReport::add(std::span<const JobView> jobs) {
  for (const JobView& job : jobs) {
    state_->jobs.add(job_case(job));
    if (job.attempt && job.attempt->tests) {
      state_->cells_with_reports.push_back(job);
    }
  }
}

std::string JunitReport::finish(const RunSummary& run, const CaseLoader& load_cases) {
  auto& [document, root, jobs, cells] = *state_;
  for (const Caveat& caveat : run.caveats) {
    // In strict mode, a caveat about the whole run can make it incomplete although every job passed. Add an
    // error case, so that the report does not show a pass.
    if (!caveat.job && run.verdict == Verdict::incomplete) {
      jobs.add({.class_name = "run", .name = caveat.code, .element = "error", .message = describe(caveat)});
    }
  }
  std::string name = run.project;
  if (!run.narrowed.empty()) {
    name += formatted(" (narrowed by {})", join(run.narrowed, ", "));
  }
  const pugi::xml_node job_suite = jobs.finish(name);
  add_properties(job_suite, run);

  // Cells that did not pass come first, so that their cases are kept if the report reaches its size limit.
  std::ranges::stable_sort(cells, {}, [](const JobView& cell) { return cell.state == JobState::passed; });
  std::size_t bytes = printed_size(job_suite, 1);
  for (const JobView& cell : cells) {
    if (bytes < max_report_bytes) {
      bytes += add_cell_suite(root, cell, load_cases(cell), max_report_bytes - bytes);
    }
  }

  const pugi::xml_node declaration = document.prepend_child(pugi::node_declaration);
  add_attribute(declaration, "version", "1.0");
  add_attribute(declaration, "encoding", "UTF-8");
  std::ostringstream text;
  document.save(text, indent);
  return std::move(text).str();
}

std::string junit_report(const RunView& run, const CaseLoader& load_cases) {
  JunitReport report;
  report.add(run.jobs);
  return report.finish(run, load_cases);
}

}  // namespace gpumatrix

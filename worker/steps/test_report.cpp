#include "worker/steps/test_report.hpp"

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/junit_reader.hpp"
#include "worker/suite/case_ledger.hpp"
#include "worker/suite/runner_folder.hpp"
#include "worker/suite/sanitizer.hpp"

namespace gpumatrix::worker {
namespace {

constexpr std::size_t max_kept_cases = 10'000;
constexpr std::size_t max_name_bytes = 300;
constexpr std::size_t max_message_bytes = 2000;
/// The limit on a list of cases, and on one report of the sanitizer.
constexpr std::size_t max_file_bytes = 100'000'000;

Strings reports_matching(const std::string& glob, const fs::path& folder) {
  Strings paths = files_matching(glob, folder);
  // A wildcard or a folder can also match the test's data files. Keep only the files that look like reports,
  // unless the glob names the file exactly.
  std::erase_if(paths, [&](const std::string& path) {
    return fs::path(glob).lexically_normal() != path && !may_be_junit(folder / path);
  });
  std::ranges::sort(paths);
  return paths;
}

/// Counts all test cases, and keeps up to `max_kept_cases` of them. Failed cases have priority, followed by
/// skipped ones.
class CaseCollector {
public:
  explicit CaseCollector(const Masker& masker) : masker_(masker) {}

  void add(TestCase test) {
    Group& group = groups_[test.outcome];
    ++group.count;
    if (group.kept.size() < max_kept_cases) {
      // Mask before truncating. Otherwise a secret that is cut in two would not be recognized.
      test.suite = printable(masked(test.suite).substr(0, max_name_bytes));
      test.name = printable(masked(test.name).substr(0, max_name_bytes));
      test.message = printable(truncate_middle(masked(test.message), max_message_bytes));
      test.message.shrink_to_fit();
      group.kept.push_back(std::move(test));
    }
  }

  void move_to(ReportFacts& report) {
    report.counts = {.passed = groups_[TestOutcome::passed].count,
                     .failed = groups_[TestOutcome::failed].count,
                     .skipped = groups_[TestOutcome::skipped].count};
    for (auto& [outcome, group] : groups_) {
      std::ranges::move(group.kept, std::back_inserter(report.cases));
    }
    report.cases.resize(std::min(report.cases.size(), max_kept_cases));
  }

private:
  /// The cases that have the same outcome.
  struct Group {
    int count = 0;
    std::vector<TestCase> kept;
  };

  [[nodiscard]] std::string masked(const std::string& text) const { return masker_.mask(printable(text)); }

  const Masker& masker_;
  std::map<TestOutcome, Group> groups_;
};

void collect_cases(const std::string& glob, const fs::path& folder, CaseCollector& cases) {
  const Strings paths = reports_matching(glob, folder);
  if (paths.empty()) {
    throw InputError(formatted("the test wrote no report '{}'", glob));
  }
  for (const std::string& path : paths) {
    try {
      read_junit(folder / path, [&](TestCase test) { cases.add(std::move(test)); });
    } catch (const InputError& error) {
      throw InputError(formatted("the report '{}' cannot be read: {}", path, error.what()));
    }
  }
}

/// Returns the files with this name from all calls of the test's runner.
std::vector<fs::path> runner_files(const fs::path& job_folder, const std::string& name) {
  Strings paths = files_matching(formatted("{}/calls/*/{}", runner_folder_name, name), job_folder);
  std::ranges::sort(paths);
  std::vector<fs::path> files;
  std::ranges::transform(paths, std::back_inserter(files),
                         [&](const std::string& path) { return job_folder / path; });
  return files;
}

void visit_runner_list(const fs::path& job_folder, const std::string& name,
                       const std::function<void(const std::string&)>& visit) {
  for (const fs::path& file : runner_files(job_folder, name)) {
    std::ranges::for_each(split(read_file(file, max_file_bytes), "\n"), visit);
  }
}

}  // namespace

void remove_reports(const std::string& glob, const fs::path& folder) {
  for (const std::string& path : reports_matching(glob, folder)) {
    fs::remove(folder / path);
  }
}

ReportFacts read_reports(const std::string& glob, const fs::path& folder, const Masker& masker) {
  ReportFacts report;
  try {
    report.warnings = skipped_folder_warnings({glob}, folder);
    CaseCollector cases(masker);
    collect_cases(glob, folder, cases);
    cases.move_to(report);
  } catch (const std::runtime_error& error) {
    report.error = error.what();
  }
  return report;
}

ReportFacts read_runner_reports(Runner runner, const Assignment& assignment, const fs::path& job_folder,
                                const Masker& masker) {
  ReportFacts report;
  try {
    if (runner_files(job_folder, "listed").empty() && runner_files(job_folder, "report.xml").empty()) {
      return {.error = explain_unused_runner(runner)};
    }
    CaseLedger ledger(runner == Runner::ctest);
    CaseCollector cases(masker);
    const auto add = [&](TestCase test) {
      if (ledger.add_reported(test)) {
        cases.add(std::move(test));
      }
    };
    visit_runner_list(job_folder, "listed", [&](const std::string& key) { ledger.add_listed(key); });
    visit_runner_list(job_folder, "selected", [&](const std::string& key) { ledger.add_expected(key); });
    std::multimap<std::string, TestCase> earlier;
    for (const TestCase& test : assignment.earlier_cases) {
      earlier.emplace(test.key(), test)->second.carried_over = true;
    }
    visit_runner_list(job_folder, "carried", [&](const std::string& key) {
      ledger.add_expected(key);
      if (auto test = earlier.extract(key)) {
        add(std::move(test.mapped()));
      }
    });
    for (const fs::path& file : runner_files(job_folder, "report.xml")) {
      read_junit(file, add);
    }
    cases.move_to(report);
    report.shard = ledger.facts();
    report.mismatch = printable(ledger.describe_mismatch().substr(0, max_message_bytes));
  } catch (const std::runtime_error& error) {
    report.error = formatted("the report of {} cannot be read: {}", name_of(runner), error.what());
  }
  return report;
}

SanitizerFacts read_sanitizer_reports(SanitizerTool tool, const fs::path& job_folder, const Masker& masker) {
  SanitizerFacts facts;
  CaseCollector findings(masker);
  try {
    for (const std::string& path : files_matching(formatted("{}/*.xml", sanitizer_folder_name), job_folder)) {
      facts.has_report = true;
      for (TestCase& finding : parse_sanitizer_report(read_file(job_folder / path, max_file_bytes), tool)) {
        findings.add(std::move(finding));
      }
    }
  } catch (const std::runtime_error& error) {
    facts.error = error.what();
  }
  ReportFacts report;
  findings.move_to(report);
  facts.findings = std::move(report.cases);
  return facts;
}

}  // namespace gpumatrix::worker

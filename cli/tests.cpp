#include "cli/commands.hpp"
#include "cli/flags/server_flags.hpp"
#include "cli/render/table.hpp"
#include "core/protocol/test_messages.hpp"

namespace gpumatrix::cli {
namespace {

constexpr std::int64_t default_limit = 20;

/// The arguments of `gpumatrix tests`.
struct Options {
  ServerFlags server;
  std::string project;
  std::string pool;
  std::string entry;
  bool flaky = false;
  std::optional<std::int64_t> limit;
  bool json = false;
};

std::string symbol_of(CaseResult result) {
  switch (result) {
    case CaseResult::passed:
      return ".";
    case CaseResult::failed:
      return "F";
    case CaseResult::flaky:
      return "~";
    case CaseResult::skipped:
      break;
  }
  return "s";
}

std::string render_cases(const std::vector<CaseHistory>& cases, bool flaky) {
  if (cases.empty()) {
    return flaky ? "no case is known to be flaky\n"
                 : "no test has reported cases; give a test the key 'runner' or 'junit'\n";
  }
  std::vector<TableRow> rows;
  rows.reserve(cases.size());
  for (const CaseHistory& test : cases) {
    rows.push_back(
        plain_row({format_duration(test.time), std::to_string(test.flakes), join(test.recent, "", symbol_of),
                   test.project, formatted("{} {}", test.entry, test.test), test.pool,
                   case_title(test.suite, test.name)}));
  }
  return render_table({"time", "flakes", "recent", "project", "test", "pool", "case"}, rows) +
         "\nrecent results, oldest first: . passed, F failed, s skipped, ~ passed after failing with the "
         "same source\n";
}

ExitCode tests(const Options& options) {
  net::ApiClient client(options.server.credentials());
  const auto page = client.get<Page<CaseHistory>>(
      formatted("tests?project={}&pool={}&entry={}&flaky={}&limit={}", net::encode_segment(options.project),
                net::encode_segment(options.pool), net::encode_segment(options.entry), options.flaky,
                options.limit.value_or(default_limit)));
  print_result(options.json ? encode_json(page, JsonLayout::indented) + "\n"
                            : render_cases(page.items, options.flaky));
  return ExitCode::passed;
}

}  // namespace

void add_tests(Command program) {
  Command command =
      program.add("tests", "List the slowest or the flakiest test cases, with their recent results");
  Options& options = command.set_action(tests);
  command.option("--project", "NAME", &options.project, "Only this project's cases (default: all projects)");
  command.option("--pool", "NAME", &options.pool, "Only the results on this pool");
  command.option("--entry", "ID", &options.entry, "Only the results of this entry");
  command.flag("--flaky", options.flaky, "List the flakiest cases instead of the slowest");
  command.option("--limit", "N", &options.limit, "How many cases to list (default: 20, at most 1000)");
  command.flag("--json", options.json, "Print the result as JSON");
  options.server.declare(command);
}

}  // namespace gpumatrix::cli

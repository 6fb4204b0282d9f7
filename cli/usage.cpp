#include <ranges>

#include "cli/commands.hpp"
#include "cli/flags/server_flags.hpp"
#include "cli/render/table.hpp"
#include "core/protocol/project_messages.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

/// The arguments of `gpumatrix usage`.
struct Options {
  ServerFlags server;
  std::string from;
  std::string to;
  std::string project;
  std::string pool;
  std::string by;
  bool json = false;
};

/// Returns the heading and the text of each column in a row.
std::vector<std::pair<std::string, std::string>> columns_of(const UsageRow& row) {
  using Hours = std::chrono::duration<double, std::chrono::hours::period>;
  std::vector<std::pair<std::string, std::string>> columns;
  if (row.day) {
    columns.emplace_back("day", *row.day);
  }
  if (row.project) {
    columns.emplace_back("project", *row.project);
  }
  if (row.pool) {
    columns.emplace_back("pool", row.pool->empty() ? "(builds)" : *row.pool);
  }
  columns.emplace_back("GPU-hours", formatted("{:.2f}", Hours(row.gpu_time).count()));
  columns.emplace_back("attempts", std::to_string(row.attempts));
  columns.emplace_back("queue time", format_duration(row.queue_time));
  columns.emplace_back("mean wait", row.attempts > 0 ? format_duration(row.queue_time / row.attempts) : "");
  return columns;
}

std::string render_usage(const std::vector<UsageRow>& usage) {
  if (usage.empty()) {
    return "no matching job ran in this period\n";
  }
  Strings headings;
  std::ranges::copy(std::views::keys(columns_of(usage.front())), std::back_inserter(headings));
  std::vector<TableRow> rows;
  for (const UsageRow& row : usage) {
    TableRow& cells = rows.emplace_back();
    for (const auto& [heading, text] : columns_of(row)) {
      cells.push_back({.text = text});
    }
  }
  return render_table(headings, rows);
}

ExitCode usage(const Options& options) {
  net::ApiClient client(options.server.credentials());
  const Page<UsageRow> page{
      .items = client.list<UsageRow>(
          formatted("usage?from={}&to={}&project={}&pool={}&by={}", net::encode_segment(options.from),
                    net::encode_segment(options.to), net::encode_segment(options.project),
                    net::encode_segment(options.pool), net::encode_segment(options.by)))};
  print_result(options.json ? encode_json(page, JsonLayout::indented) + "\n" : render_usage(page.items));
  return ExitCode::passed;
}

}  // namespace

void add_usage(Command program) {
  Command command =
      program.add("usage", "Show the GPU-hours and the queue time of a server's projects and pools");
  Options& options = command.set_action(usage);
  command.option("--from", "DATE", &options.from,
                 "The first day in UTC, such as 2026-03-01 (default: so that 30 days are shown)");
  command.option("--to", "DATE", &options.to, "The last day (default: today)");
  command.option("--project", "NAME", &options.project, "Count only this project");
  command.option("--pool", "NAME", &options.pool, "Count only this pool");
  command.option("--by", "LIST", &options.by,
                 "Group by any of day, project and pool (default: project,pool)");
  command.flag("--json", options.json, "Print the result as JSON");
  options.server.declare(command);
}

}  // namespace gpumatrix::cli

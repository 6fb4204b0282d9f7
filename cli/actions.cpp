#include "cli/commands.hpp"
#include "cli/flags/server_flags.hpp"
#include "cli/render/table.hpp"
#include "core/protocol/access_messages.hpp"

namespace gpumatrix::cli {
namespace {

/// The arguments of `gpumatrix actions`.
struct Options {
  ServerFlags server;
  std::string project;
  std::string actor;
  std::string subject;
  std::optional<std::int64_t> limit;
  bool json = false;
};

std::string render_actions(const std::vector<ActionView>& actions) {
  std::vector<TableRow> rows;
  rows.reserve(actions.size());
  for (const ActionView& action : actions) {
    rows.push_back(plain_row({format_time(action.time), action.token ? action.actor : "(data folder)",
                              name_of(action.kind), action.subject, action.project}));
  }
  return rows.empty() ? "no action matches\n"
                      : render_table({"time", "actor", "action", "subject", "project"}, rows);
}

ExitCode actions(const Options& options) {
  constexpr std::int64_t default_limit = 50;
  net::ApiClient client(options.server.credentials());
  const auto page = client.get<Page<ActionView>>(
      formatted("actions?project={}&actor={}&subject={}&limit={}", net::encode_segment(options.project),
                net::encode_segment(options.actor), net::encode_segment(options.subject),
                options.limit.value_or(default_limit)));
  print_result(options.json ? encode_json(page, JsonLayout::indented) + "\n" : render_actions(page.items));
  return ExitCode::passed;
}

}  // namespace

void add_actions(Command program) {
  Command command =
      program.add("actions", "List who changed what on a server, newest first; needs an admin token");
  Options& options = command.set_action(actions);
  command.option("--project", "NAME", &options.project, "Only changes to this project's runs and matrices");
  command.option("--actor", "NAME", &options.actor, "Only changes made by tokens with this name");
  command.option("--subject", "TEXT", &options.subject, "Only changes to this subject, such as 'run 7'");
  command.option("--limit", "N", &options.limit, "How many actions to list (default: 50, at most 1000)");
  command.flag("--json", options.json, "Print the result as JSON");
  options.server.declare(command);
}

}  // namespace gpumatrix::cli

#include "cli/commands.hpp"
#include "cli/flags/server_flags.hpp"
#include "cli/render/table.hpp"
#include "core/protocol/project_messages.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

/// The arguments of `gpumatrix projects`.
struct Options {
  ServerFlags server;
  bool json = false;
};

std::string render_projects(const std::vector<ProjectView>& projects) {
  const auto list_or_any = [](const Strings& items) { return items.empty() ? "any" : join(items, " "); };
  std::vector<TableRow> rows;
  rows.reserve(projects.size());
  for (const ProjectView& project : projects) {
    rows.push_back(plain_row({project.name, project.visibility,
                              project.max_gpus ? formatted("{} of {}", project.busy_gpus, *project.max_gpus)
                                               : std::to_string(project.busy_gpus),
                              project.max_priority ? std::to_string(*project.max_priority) : "any",
                              list_or_any(project.pools), list_or_any(project.repositories)}));
  }
  return rows.empty() ? "no projects yet\n"
                      : render_table({"project", "visibility", "GPUs in use", "highest priority", "pools",
                                      "repositories"},
                                     rows);
}

ExitCode projects(const Options& options) {
  net::ApiClient client(options.server.credentials());
  const Page<ProjectView> page{.items = client.list<ProjectView>("projects")};
  print_result(options.json ? encode_json(page, JsonLayout::indented) + "\n" : render_projects(page.items));
  return ExitCode::passed;
}

}  // namespace

void add_projects(Command program) {
  Command command = program.add("projects", "List a server's projects, with their settings");
  Options& options = command.set_action(projects);
  command.flag("--json", options.json, "Print the list as JSON");
  options.server.declare(command);
}

}  // namespace gpumatrix::cli

#include "cli/commands.hpp"
#include "cli/flags/quantities.hpp"
#include "cli/render/table.hpp"
#include "core/text/format.hpp"
#include "core/text/suggest.hpp"
#include "server/farm/token_changes.hpp"

namespace gpumatrix::cli {
namespace {

/// The arguments of the `gpumatrix token` subcommands.
struct Options {
  std::string data;
  std::string role;
  std::string name;
  Strings projects;
  std::string expires = "never";
  bool untrusted = false;
  std::string token;
};

/// Opens the database in an existing data folder. Throws InputError if `data` is not such a folder.
server::Tables open_existing(const std::string& data) {
  server::require_data_folder(data);
  return {server::database_path(data), server::Database::Schema::current};
}

ExitCode create(const Options& options) {
  const auto role = enum_named<Role>(lower(options.role));
  if (!role) {
    throw InputError(formatted("'{}' is not a role", options.role),
                     suggest(options.role, {"admin", "submit", "read", "worker"}));
  }
  const Time now = system_time();
  TokenRequest request{
      .role = *role, .name = options.name, .projects = options.projects, .untrusted = options.untrusted};
  if (options.expires != "never") {
    request.expires_at = now + parse_duration_flag("--expires", options.expires);
  }
  server::make_data_folder(options.data);
  server::Tables tables(server::database_path(options.data), server::Database::Schema::current);
  print_result(server::create_token(tables, request, {}, now).secret + "\n");
  return ExitCode::passed;
}

ExitCode list(const Options& options) {
  std::vector<TableRow> rows;
  for (const Token& token : open_existing(options.data).tokens.list()) {
    rows.push_back(
        plain_row({std::to_string(token.id), name_of(token.role), token.name, format_time(token.created_at),
                   token.revoked_at ? format_time(*token.revoked_at) : "",
                   token.expires_at ? format_time(*token.expires_at) : "", join(token.projects, " "),
                   token.untrusted ? "yes" : ""}));
  }
  print_result(
      render_table({"id", "role", "name", "created", "revoked", "expires", "projects", "untrusted"}, rows));
  return ExitCode::passed;
}

ExitCode revoke(const Options& options) {
  server::Tables tables = open_existing(options.data);
  const auto by_secret = tables.tokens.authenticate(options.token);
  const TokenId id = by_secret ? by_secret->id : parse_natural(options.token).value_or(0);
  if (!server::revoke_token(tables, id, {}, system_time())) {
    throw InputError("there is no such token", "run 'gpumatrix token list' to see the token ids");
  }
  print_result(formatted("token {} is revoked\n", id));
  return ExitCode::passed;
}

/// Sets a subcommand's action and declares --data, which all of them need. Returns the subcommand's options.
Options& declare(Command& command, ExitCode (*action)(const Options&)) {
  Options& options = command.set_action(action);
  command.required("--data", "DIR", &options.data, "The server's data folder; the server may be running");
  return options;
}

}  // namespace

void add_token(Command program) {
  Command token = program.add("token", "Create, list and revoke a server's access tokens");

  Command create_command = token.add("create", "Create a token and print it once; only its hash is stored");
  Options& create_options = declare(create_command, create);
  create_command.required("--role", "ROLE", &create_options.role,
                          "What the token may do: admin, submit, read or worker");
  create_command.option("--name", "NAME", &create_options.name,
                        "A label that says who or what uses the token");
  create_command.option("--project", "NAME", &create_options.projects,
                        "Let the token see and change only this project (repeatable; default: all projects)");
  create_command.option("--expires", "TIME", &create_options.expires,
                        "How long the token is valid, such as 90d (default: never expires)");
  create_command.flag("--untrusted", create_options.untrusted,
                      "Make every run of this token untrusted, as for pull requests from forks");

  Command list_command = token.add("list", "List the tokens");
  declare(list_command, list);

  Command revoke_command = token.add("revoke", "Revoke a token, so that the server no longer accepts it");
  Options& revoke_options = declare(revoke_command, revoke);
  revoke_command.required("TOKEN", "", &revoke_options.token, "The token's id, or the token itself");
}

}  // namespace gpumatrix::cli

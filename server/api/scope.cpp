#include "server/api/scope.hpp"

#include <array>

#include "server/farm/reach.hpp"

namespace gpumatrix::server {
namespace {

/// Throws the same error as for something that does not exist, unless `is_reached`.
void hide_unless(bool is_reached, const std::string& what) {
  if (!is_reached) {
    throw RequestError(RequestError::Kind::not_found, "there is no " + what);
  }
}

void check_run(const Call& call) {
  hide_unless(call.token.reaches(find_run(call).project), formatted("run {}", call.id()));
}

void check_job(const Call& call) {
  const auto run = call.store.runs.find(find_job(call).run);
  hide_unless(run && call.token.reaches(run->project), formatted("job {}", call.id()));
}

void check_matrix(const Call& call) {
  require_stored_matrix(call.token, call.arguments.front(), call.store);
}

void check_project(const Call& call) {
  hide_unless(call.token.reaches(call.arguments.front()), "such project");
}

void check_source(const Call& call) {
  hide_unless(call.request.method == "PUT" || call.store.tokens.reaches_source(call.token, call.digest()),
              "source with that hash");
}

/// The check for all routes whose pattern starts with `prefix`.
struct PathRule {
  std::string_view prefix;
  void (*check)(const Call&);
};

constexpr std::array path_rules{
    PathRule{.prefix = "runs/{id}", .check = check_run},
    PathRule{.prefix = "jobs/{id}", .check = check_job},
    PathRule{.prefix = "matrices/{name}", .check = check_matrix},
    PathRule{.prefix = "projects/{project}", .check = check_project},
    PathRule{.prefix = "sources/{sha256}", .check = check_source},
};

/// The routes whose path names nothing that belongs to a project. Add a route here only if it has no data of
/// any project, or limits that data to Token::projects.
constexpr std::array<std::string_view, 8> filtered_routes{"session", "check", "matrices", "branches",
                                                          "runs",    "tests", "workers",  "pools"};

}  // namespace

void enforce_project_scope(std::string_view pattern, const Call& call) {
  if (!call.token.is_limited() || std::ranges::find(filtered_routes, pattern) != filtered_routes.end()) {
    return;
  }
  for (const PathRule& rule : path_rules) {
    if (pattern.starts_with(rule.prefix)) {
      rule.check(call);
      return;
    }
  }
  throw RequestError(RequestError::Kind::forbidden,
                     "this route needs a token that is not limited to projects");
}

}  // namespace gpumatrix::server

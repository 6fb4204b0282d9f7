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
constexpr std::array<std::string_view, 10> filtered_routes{
    "session", "check", "matrices", "branches", "runs", "tests", "workers", "pools", "usage", "projects"};

/// The routes that describe the farm's machines. That a project is public does not make them public.
constexpr std::array<std::string_view, 2> fleet_routes{"workers", "pools"};

/// The only routes with which an untrusted token can make a change: to no run, or to an untrusted one.
constexpr std::array<std::string_view, 4> submission_routes{"session", "check", "sources/{sha256}", "runs"};
constexpr std::array<std::string_view, 3> run_control_routes{"runs/{id}/cancel", "runs/{id}/retry",
                                                             "runs/{id}/jobs/{job}/retry"};

void enforce_projects(std::string_view pattern, const Call& call) {
  if (contains(filtered_routes, pattern)) {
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

void enforce_untrusted(std::string_view pattern, const Call& call) {
  const bool is_allowed = call.request.method == "GET" || call.request.method == "HEAD" ||
                          contains(submission_routes, pattern) ||
                          (contains(run_control_routes, pattern) && find_run(call).untrusted);
  if (!is_allowed) {
    throw RequestError(RequestError::Kind::forbidden,
                       "an untrusted token can only submit, cancel and retry untrusted runs");
  }
}

}  // namespace

void enforce_scope(std::string_view pattern, const Call& call) {
  if (call.token.is_limited()) {
    if (call.token.id == 0 && !call.public_access.reads && contains(fleet_routes, pattern)) {
      throw RequestError(RequestError::Kind::forbidden, "the state of the farm's machines is not public",
                         "sign in with a token");
    }
    enforce_projects(pattern, call);
  }
  if (call.token.untrusted) {
    enforce_untrusted(pattern, call);
  }
}

}  // namespace gpumatrix::server

#include "server/api/api.hpp"

#include <array>
#include <system_error>

#include "core/log/log.hpp"
#include "core/matrix/yaml.hpp"
#include "server/api/access.hpp"
#include "server/api/pages.hpp"
#include "server/api/routes.hpp"
#include "server/api/scope.hpp"
#include "server/api/streams.hpp"
#include "server/farm/request_error.hpp"

namespace gpumatrix::server {
namespace {

/// The limit on the request body of a GET route. The limit is small because these routes ignore the body, and
/// may be called without a token.
constexpr std::int64_t ignored_body_limit = 16'000;
constexpr std::int64_t small_body_limit = std::int64_t{1000} * 1000;
constexpr std::int64_t large_body_limit = 16 * small_body_limit;
constexpr std::int64_t result_body_limit = 64 * small_body_limit;

/// One API endpoint: its method and path, the role that it requires, and its handlers.
struct Route {
  std::string_view method;
  /// The path, relative to /api/v1 unless it starts with a slash. `{name}` matches one segment, and
  /// `{name...}` matches all remaining segments.
  std::string_view pattern;
  Role role;
  net::Response (*respond)(const Call&, routes::Body);
  std::int64_t max_body_bytes = small_body_limit;
  /// If set, this function creates a sink that receives the request body as it arrives. `respond` is then
  /// called with an empty body.
  std::unique_ptr<net::BodySink> (*open_sink)(const Call&) = nullptr;
};

// scope.cpp decides which of these routes a project token or an untrusted token may call.
// A route that it does not know is closed.
// clang-format off
constexpr std::array route_table{
    Route{"GET",    "session",                       Role::read,   routes::get_session},
    Route{"POST",   "session",                       Role::read,   routes::sign_in},
    Route{"DELETE", "session",                       Role::read,   routes::sign_out},
    Route{"GET",    "tokens",                        Role::admin,  routes::list_tokens},
    Route{"POST",   "tokens",                        Role::admin,  routes::create_token},
    Route{"DELETE", "tokens/{id}",                   Role::admin,  routes::revoke_token},
    Route{"GET",    "actions",                       Role::admin,  routes::list_actions},
    Route{"POST",   "check",                         Role::submit, routes::check_text, max_yaml_bytes},
    Route{"GET",    "matrices",                      Role::read,   routes::list_matrices},
    Route{"GET",    "matrices/{name}",               Role::read,   routes::get_matrix},
    Route{"PUT",    "matrices/{name}",               Role::submit, routes::put_matrix, max_yaml_bytes},
    Route{"GET",    "matrices/{name}/check",         Role::read,   routes::check_stored},
    Route{"GET",    "matrices/{name}/revisions",     Role::read,   routes::list_revisions},
    Route{"GET",    "sources/{sha256}",              Role::submit, routes::has_source, 0, routes::check_source},
    Route{"PUT",    "sources/{sha256}",              Role::submit, routes::record_source, max_blob_bytes, routes::receive_source},
    Route{"GET",    "branches",                      Role::read,   routes::list_branches},
    Route{"GET",    "runs",                          Role::read,   routes::list_runs},
    Route{"POST",   "runs",                          Role::submit, routes::create_run, large_body_limit},
    Route{"GET",    "runs/{id}",                     Role::read,   routes::get_run},
    Route{"POST",   "runs/{id}/cancel",              Role::submit, routes::cancel_run},
    Route{"POST",   "runs/{id}/retry",               Role::submit, routes::retry_run},
    Route{"POST",   "runs/{id}/jobs/{job}/retry",    Role::submit, routes::retry_job},
    Route{"POST",   "runs/{id}/release",             Role::submit, routes::release_run},
    Route{"DELETE", "runs/{id}/release",             Role::admin,  routes::withdraw_release},
    Route{"GET",    "runs/{id}/manifest",            Role::read,   routes::get_manifest},
    Route{"GET",    "runs/{id}/junit.xml",           Role::read,   routes::get_junit},
    Route{"GET",    "runs/{id}/events",              Role::read,   routes::get_events},
    Route{"GET",    "runs/{id}/coverage",            Role::read,   routes::get_coverage},
    Route{"GET",    "runs/{id}/causes",              Role::read,   routes::get_causes},
    Route{"GET",    "runs/{id}/changes",             Role::read,   routes::get_changes},
    Route{"GET",    "runs/{id}/failures",            Role::read,   routes::list_case_failures},
    Route{"GET",    "runs/{id}/diffs",               Role::read,   routes::list_run_diffs},
    Route{"GET",    "runs/{id}/kernels",             Role::read,   routes::list_run_kernels},
    Route{"GET",    "runs/{id}/sizes",               Role::read,   routes::list_run_sizes},
    Route{"GET",    "runs/{id}/matrix",              Role::read,   routes::get_run_matrix},
    Route{"GET",    "runs/{id}/source",              Role::read,   routes::get_run_source},
    Route{"GET",    "jobs/{id}",                     Role::read,   routes::get_job},
    Route{"GET",    "jobs/{id}/recipe",              Role::read,   routes::get_recipe},
    Route{"GET",    "jobs/{id}/log",                 Role::read,   routes::get_log},
    Route{"GET",    "jobs/{id}/audit",               Role::read,   routes::get_audit},
    Route{"GET",    "jobs/{id}/tests",               Role::read,   routes::list_tests},
    Route{"GET",    "jobs/{id}/kernels",             Role::read,   routes::list_kernels},
    Route{"GET",    "jobs/{id}/kernel-groups",       Role::read,   routes::list_kernel_groups},
    Route{"GET",    "jobs/{id}/artifacts",           Role::read,   routes::list_artifacts},
    Route{"GET",    "jobs/{id}/artifacts/{path...}", Role::read,   routes::get_artifact},
    Route{"GET",    "jobs/{id}/inputs/{path...}",    Role::read,   routes::get_job_input},
    Route{"GET",    "tests",                         Role::read,   routes::list_case_history},
    Route{"GET",    "workers",                       Role::read,   routes::list_workers},
    Route{"POST",   "workers/{name}/drain",          Role::admin,  routes::drain_worker},
    Route{"POST",   "workers/{name}/resume",         Role::admin,  routes::resume_worker},
    Route{"GET",    "pools",                         Role::read,   routes::list_pools},
    Route{"GET",    "usage",                         Role::read,   routes::list_usage},
    Route{"GET",    "projects",                      Role::read,   routes::list_projects},
    Route{"GET",    "projects/{project}/badge.svg",  Role::read,   routes::get_badge},
    Route{"GET",    "/metrics",                      Role::read,   routes::get_metrics},
    Route{"PUT",    "workers/{session}",             Role::worker, routes::register_worker},
    Route{"DELETE", "workers/{session}",             Role::worker, routes::unregister_worker},
    Route{"POST",   "workers/{session}/claim",       Role::worker, routes::claim},
    Route{"GET",    "attempts/{id}/blobs/{sha256}",  Role::worker, routes::get_input},
    Route{"PUT",    "attempts/{id}/blobs/{sha256}",  Role::worker, routes::record_output, max_blob_bytes, routes::receive_output},
    Route{"POST",   "attempts/{id}/log",             Role::worker, routes::append_log},
    Route{"POST",   "attempts/{id}/commit",          Role::worker, routes::pin_commit},
    Route{"POST",   "attempts/{id}/build",           Role::worker, routes::offer_build},
    Route{"POST",   "attempts/{id}/result",          Role::worker, routes::report_result, result_body_limit},
};
// clang-format on

/// Returns the values of the pattern's placeholders, or nullopt if `path` does not match the pattern.
std::optional<Strings> match_path(std::string_view pattern, std::span<const std::string> path) {
  Strings arguments;
  consume_prefix(pattern, "/");
  while (!pattern.empty()) {
    const std::string_view part = pattern.substr(0, pattern.find('/'));
    pattern.remove_prefix(std::min(part.size() + 1, pattern.size()));
    if (path.empty() || (!part.starts_with('{') && part != path.front())) {
      return std::nullopt;
    }
    const std::size_t segment_count = part.ends_with("...}") ? path.size() : 1;
    if (part.starts_with('{')) {
      arguments.push_back(join(path.first(segment_count), "/"));
    }
    path = path.subspan(segment_count);
  }
  return path.empty() ? std::optional(arguments) : std::nullopt;
}

/// Returns the request's route and the values of its placeholders. Throws an HTTP 404 or 405 error if no
/// route matches.
std::pair<const Route*, Strings> find_route(const net::Request& request) {
  const std::span path(request.path);
  const bool is_api = path.size() >= 2 && path[0] == "api" && path[1] == "v1";
  Strings other_methods;
  for (const Route& route : route_table) {
    const bool is_api_route = !route.pattern.starts_with('/');
    if (is_api_route != is_api) {
      continue;
    }
    std::optional<Strings> arguments = match_path(route.pattern, path.subspan(is_api ? 2 : 0));
    if (!arguments) {
      continue;
    }
    if (route.method == request.method || (route.method == "GET" && request.method == "HEAD")) {
      return {&route, *std::move(arguments)};
    }
    other_methods.emplace_back(route.method);
  }
  if (other_methods.empty()) {
    throw RequestError(RequestError::Kind::not_found, "there is no route /" + join(path, "/"));
  }
  throw net::HttpError(
      405, formatted("this route accepts {}, not {}", join(other_methods, " or "), request.method));
}

void require_valid_token(Tokens& tokens, TokenId id) {
  if (!tokens.is_valid(id)) {
    reject_token();
  }
}

/// Adds the headers that every API response has, and makes a streamed response stop if the caller's token is
/// revoked or expires. A deferred response is only a placeholder, so the response that replaces it is
/// finalized instead.
// NOLINTNEXTLINE(misc-no-recursion): the event loop makes the inner call, after this one has returned.
net::Response finalize_response(net::Response response, const Call& call) {
  if (response.deferred) {
    response.deferred->finish = [finish = response.deferred->finish, &call] {
      return finalize_response(finish(), call);
    };
    return response;
  }
  if (response.stream) {
    response.stream =
        with_guard(std::move(response.stream),
                   [&tokens = call.store.tokens, id = call.token.id] { require_valid_token(tokens, id); });
  }
  // List unknown query parameters in a header instead of rejecting the request. The first release ignored
  // such parameters, so existing clients may send them.
  if (const std::string ignored = call.ignored_parameters(); !ignored.empty()) {
    response.headers["gpumatrix-ignored-parameters"] = ignored;
  }
  return with_security_headers(std::move(response));
}

/// Calls the route's handler. The token is checked again first, because it may have been revoked while a slow
/// request body was arriving.
net::Response respond(const Route* route, const Call& call, routes::Body body) {
  require_valid_token(call.store.tokens, call.token.id);
  return finalize_response(route->respond(call, body), call);
}

/// Classifies the caller, which decides its priority when the server runs out of connection slots.
net::SenderKind sender_of(const Route& route, const Token& token) {
  if (token.id == 0) {
    return net::SenderKind::anonymous;
  }
  return route.role == Role::worker ? net::SenderKind::worker : net::SenderKind::client;
}

int status_of(RequestError::Kind kind) {
  switch (kind) {
    case RequestError::Kind::forbidden:
      return 403;
    case RequestError::Kind::not_found:
      return 404;
    case RequestError::Kind::conflict:
      return 409;
    case RequestError::Kind::gone:
      return 410;
    case RequestError::Kind::invalid:
      break;
  }
  return 422;
}

/// Converts an exception to a problem+json body. Errors that are not the client's fault are also logged.
Problem problem_of(const std::exception& error) {
  if (const auto* request_error = dynamic_cast<const RequestError*>(&error)) {
    return {.status = status_of(request_error->kind()),
            .detail = error.what(),
            .fix = request_error->fix(),
            .findings = request_error->findings()};
  }
  if (const auto* input = dynamic_cast<const InputError*>(&error)) {
    return {.status = 400, .detail = error.what(), .fix = input->fix()};
  }
  if (const auto* http = dynamic_cast<const net::HttpError*>(&error)) {
    return {.status = http->status(), .detail = error.what()};
  }
  log::error("{}", error.what());
  // A storage error may be temporary, and a 503 tells workers to keep their results and try again.
  const bool is_storage = dynamic_cast<const DatabaseError*>(&error) != nullptr ||
                          dynamic_cast<const std::system_error*>(&error) != nullptr;
  return {.status = is_storage ? 503 : 500, .detail = formatted("internal server error: {}", error.what())};
}

}  // namespace

net::RequestHandler Api::receive(const net::Request& request) {
  if (auto page = public_page(request)) {
    return {.respond = [response = std::make_shared<net::Response>(*std::move(page))](routes::Body /*body*/) {
      return std::move(*response);
    }};
  }
  auto [route, arguments] = find_route(request);
  const bool is_public =
      route->respond == routes::get_badge &&
      services_.public_access.shows_badge(services_.farm.projects().settings_of(arguments.front()));
  const Call call{services_, request, is_public ? Token() : authorize(request, route->role, services_),
                  std::move(arguments)};
  enforce_scope(route->pattern, call);
  return {.max_body_bytes = route->method == "GET" ? ignored_body_limit : route->max_body_bytes,
          .sink = route->open_sink != nullptr ? route->open_sink(call) : nullptr,
          .respond = std::bind_front(respond, route, call),
          .sender = sender_of(*route, call.token)};
}

net::Response Api::error_response(const std::exception& error) {
  Problem problem = problem_of(error);
  problem.title = net::status_phrase(problem.status);
  net::Response response = json_response(problem, problem.status);
  response.headers["content-type"] = "application/problem+json";
  if (problem.status == 401) {
    response.headers["www-authenticate"] = "Bearer";
  }
  return with_security_headers(std::move(response));
}

}  // namespace gpumatrix::server

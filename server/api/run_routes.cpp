#include "core/cuda/toolkit_facts.hpp"
#include "core/protocol/junit.hpp"
#include "server/api/blob_bodies.hpp"
#include "server/api/routes.hpp"
#include "server/api/streams.hpp"
#include "server/farm/coverage.hpp"
#include "server/farm/labels.hpp"
#include "server/farm/manifest.hpp"
#include "server/farm/request_error.hpp"
#include "server/farm/submission.hpp"

namespace gpumatrix::server::routes {
namespace {

/// Encodes a run's coverage one entry at a time, because a JSON tree of a large run would take several times
/// the memory of its text.
net::Response coverage_response(RunId run, const CoverageQuery& query, Tables& tables) {
  std::string entries;
  const RunCoverage coverage = visit_coverage(run, query, tables, [&](const EntryCoverage& entry) {
    entries += entries.empty() ? "" : ",";
    entries += encode_json(entry);
  });
  net::Response response = json_response(coverage);
  // Insert the encoded entries into the response's empty `entries` array. That is the last field of
  // RunCoverage, so the last ']' in the text closes it.
  response.body.insert(response.body.rfind(']'), entries);
  return response;
}

net::Response junit_response(const Call& call) {
  JunitReport report;
  const RunSummary run =
      visit_run(call.farm_handle, call.id(), [&](std::span<JobView> jobs) { report.add(jobs); });
  const std::unique_ptr<Tables> tables = call.store.open_reader();
  const auto cases_of = [&](const JobView& cell) {
    return tables->test_cases.of_attempt(cell.attempt ? cell.attempt->id : 0);
  };
  return {.headers = {{"content-type", "application/xml"}}, .body = report.finish(run, cases_of)};
}

/// The result of a submission: the new run's id, and the findings (warnings and notes) about its matrix. The
/// findings are already encoded as JSON, so that the event loop does not have to encode them.
struct StartedRun {
  RunId id = 0;
  std::string findings_json;
};

/// Validates a submission and starts its run. Call this off the event loop.
StartedRun submit(const Call& call, Body body) {
  Submission submission = plan_submission(decode_json<RunRequest>(body, UnknownFields::refuse), call.store,
                                          call.named_pools, call.token, call.farm.projects());
  submission.run.token = call.token.id;
  if (const std::string key = net::value_of(call.request.headers, "idempotency-key"); !key.empty()) {
    require_label("the idempotency key", key);
    submission.run.idempotency_key = key;
  }
  return {.id = start_run(call.farm_handle, submission.run),
          .findings_json = encode_json(submission.findings)};
}

/// Records that the caller has changed a run.
void record_action(const Call& call, ActionKind kind, RunId id) {
  const std::string project = call.store.runs.find(id).value_or(RunSummary()).project;
  call.store.actions.add(call.token, kind, formatted("run {}", id), project, call.farm.now());
}

/// Calls `change` on another thread to cancel or retry the run that the route names. Responds with the
/// updated run.
net::Response change_run(const Call& call, ActionKind kind,
                         const std::function<void(const FarmHandle&, RunId)>& change) {
  return in_background(
      [&call, kind, change, id = find_run(call).id] {
        change(call.farm_handle, id);
        call.farm_handle.use([&](Farm& /*farm*/) { record_action(call, kind, id); });
        return id;
      },
      [&](RunId id) { return run_response(call.watched_runs, id); });
}

}  // namespace

std::unique_ptr<net::BodySink> receive_source(const Call& call) {
  return blob_upload(call.store.blobs, call.digest(), call.request);
}

std::unique_ptr<net::BodySink> check_source(const Call& call) {
  return blob_check(call.store.blobs, call.digest());
}

net::Response has_source(const Call& call, Body /*body*/) {
  require_found(call.store.blobs.size_of(call.digest()), "source with that hash");
  return no_content();
}

net::Response record_source(const Call& call, Body /*body*/) {
  // The route's sink has already verified and stored the file.
  if (call.token.is_limited()) {
    call.store.tokens.add_upload(call.token, call.digest(), call.farm.now());
  }
  return no_content();
}

net::Response list_runs(const Call& call, Body /*body*/) {
  const RunFilter filter{.project = call.text("project"),
                         .branch = call.text("branch"),
                         .verdict = call.text("verdict"),
                         .commit = lower(call.text("commit")),
                         .tiers = split(call.text("tier"), ","),
                         .artifact = call.hash("artifact"),
                         .released = call.flag("released"),
                         .reach = call.token.projects};
  if (!filter.commit.empty()) {
    require_commit_prefix(filter.commit);
  }
  if (!filter.verdict.empty() && filter.verdict != "running" && !enum_named<Verdict>(filter.verdict)) {
    throw InputError(formatted("'{}' is not a verdict", filter.verdict),
                     "give passed, failed, incomplete, cancelled or running");
  }
  return page_response(call, call.store.runs.list(filter, call.before(), call.limit() + 1), &RunSummary::id);
}

net::Response list_branches(const Call& call, Body /*body*/) {
  const BranchFilter filter{
      .project = call.text("project"), .search = call.text("search"), .reach = call.token.projects};
  return in_background([&call, filter] {
    return page_response(call,
                         call.store.open_reader()->runs.branches(filter, call.before(), call.limit() + 1),
                         &BranchView::latest_run);
  });
}

net::Response create_run(const Call& call, Body body) {
  return in_background([&] { return submit(call, body); },
                       [&](const StartedRun& run) {
                         return run_response(call.watched_runs, run.id, 201,
                                             R"(,"findings":)" + run.findings_json);
                       });
}

net::Response get_run(const Call& call, Body /*body*/) {
  return run_response(call.watched_runs, find_run(call).id);
}

net::Response cancel_run(const Call& call, Body /*body*/) {
  return change_run(call, ActionKind::cancel, server::cancel_run);
}

net::Response retry_run(const Call& call, Body /*body*/) {
  return change_run(call, ActionKind::retry,
                    [](const FarmHandle& farm, RunId run) { server::retry_run(farm, run); });
}

net::Response retry_job(const Call& call, Body /*body*/) {
  const JobId job = call.last_id();
  return change_run(call, ActionKind::retry,
                    [job](const FarmHandle& farm, RunId run) { server::retry_run(farm, run, job); });
}

net::Response release_run(const Call& call, Body body) {
  const auto request =
      body.empty() ? ReleaseRequest() : decode_json<ReleaseRequest>(body, UnknownFields::refuse);
  call.farm.release(call.id(), request.force);
  record_action(call, ActionKind::release, call.id());
  return get_manifest(call, body);
}

net::Response withdraw_release(const Call& call, Body /*body*/) {
  call.farm.withdraw_release(call.id());
  record_action(call, ActionKind::withdraw_release, call.id());
  return no_content();
}

net::Response get_manifest(const Call& call, Body /*body*/) {
  return in_background(
      [&call, run = call.id()] { return json_response(make_manifest(run, *call.store.open_reader())); });
}

net::Response get_junit(const Call& call, Body /*body*/) {
  return in_background([&] { return junit_response(call); });
}

net::Response get_coverage(const Call& call, Body /*body*/) {
  CoverageQuery query{.gpus = capabilities_in(parse_promised_gpus(call.text("gpu")), Platform::sbsa)};
  if (const std::string driver = call.text("driver"); !driver.empty()) {
    query.driver = parse_oldest_driver(driver);
  }
  return in_background([&call, query, run = find_run(call).id] {
    return coverage_response(run, query, *call.store.open_reader());
  });
}

net::Response get_causes(const Call& call, Body /*body*/) {
  return in_background(
      [&call, run = find_run(call).id] { return json_response(find_causes(call.farm_handle, run)); });
}

net::Response get_changes(const Call& call, Body /*body*/) {
  return in_background(
      [&call, run = find_run(call)] { return json_response(find_changes(call.farm_handle, run)); });
}

net::Response get_run_matrix(const Call& call, Body /*body*/) {
  return {.headers = {{"content-type", "text/plain; charset=utf-8"}},
          .body = require_found(call.store.runs.matrix_text(call.id()), formatted("run {}", call.id()))};
}

net::Response get_run_source(const Call& call, Body /*body*/) {
  return blob_download(
      call.store.blobs,
      require_found(find_run(call).source.sha256, formatted("uploaded source in run {}", call.id())),
      call.request);
}

net::Response get_events(const Call& call, Body /*body*/) {
  // Respond with HTTP 404 before the stream starts if the run does not exist.
  find_run(call);
  return {.headers = {{"content-type", "text/event-stream"},
                      {"cache-control", "no-store"},
                      {"x-accel-buffering", "no"}},
          .stream = run_events(call.farm, call.watched_runs, call.id())};
}

}  // namespace gpumatrix::server::routes

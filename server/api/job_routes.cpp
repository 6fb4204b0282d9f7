#include "server/api/blob_bodies.hpp"
#include "server/api/routes.hpp"
#include "server/api/streams.hpp"
#include "server/farm/job_view.hpp"
#include "server/farm/request_error.hpp"

namespace gpumatrix::server::routes {
namespace {

/// Returns the `attempt` query parameter, if given. Throws an HTTP 404 error unless it is an attempt of the
/// job.
std::optional<AttemptId> requested_attempt(const Call& call) {
  const std::optional<AttemptId> attempt = call.number("attempt");
  if (attempt && call.store.attempts.find(*attempt).value_or(AttemptRecord()).job != call.id()) {
    throw RequestError(RequestError::Kind::not_found,
                       formatted("job {} has no attempt {}", call.id(), *attempt));
  }
  return attempt;
}

/// Returns the attempt that the `attempt` query parameter names. The default is the attempt that determines
/// the job's current state, or 0 if the job has no such attempt.
AttemptId selected_attempt(const Call& call) {
  const JobRecord job = find_job(call);
  return requested_attempt(call).value_or(job.attempt.value_or(0));
}

}  // namespace

net::Response get_job(const Call& call, Body /*body*/) {
  JobHistory job{call.farm.view_job(call.id())};
  for (const AttemptRecord& attempt : call.store.attempts.list_for_job(job.id)) {
    job.attempts.push_back(attempt.view);
  }
  job.script = call.store.jobs.full_spec(job.id).script.run.text();
  return json_response(job);
}

net::Response get_recipe(const Call& call, Body /*body*/) {
  return in_background(
      [&call, job = find_job(call)] { return json_response(recipe_of(job, *call.store.open_reader())); });
}

net::Response get_log(const Call& call, Body /*body*/) {
  const LogRequest request{.job = find_job(call).id,
                           .attempt = requested_attempt(call),
                           .offset = call.number("offset").value_or(0),
                           .tail_bytes = call.number("tail"),
                           .follow = call.flag("follow")};
  return {.headers = {{"content-type", "text/plain; charset=utf-8"}, {"x-accel-buffering", "no"}},
          .stream = job_log(call.farm, call.store, request)};
}

net::Response get_audit(const Call& call, Body /*body*/) {
  const JobRecord job = find_job(call);
  // Only builds are audited. For a cell (a test job), use the audit of the build that it tests.
  AttemptId attempt = 0;
  if (job.build) {
    attempt = require_found(call.store.jobs.find(*job.build), "such build").attempt.value_or(0);
  } else {
    attempt = selected_attempt(call);
  }
  return in_background([&call, attempt] {
    return json_response(require_found(call.store.open_reader()->attempts.audit(attempt),
                                       formatted("audit for job {}", call.id())));
  });
}

net::Response list_tests(const Call& call, Body /*body*/) {
  return in_background([&call, attempt = selected_attempt(call)] {
    return offset_page_response(call, call.store.open_reader()->test_cases.of_attempt(attempt));
  });
}

net::Response list_kernels(const Call& call, Body /*body*/) {
  const AttemptId attempt = selected_attempt(call);
  if (JobRecord job = find_job(call); job.spec.kind == JobKind::build) {
    job.attempt = attempt;
    return list_shipped_kernels(call, job);
  }
  const std::int64_t skipped = call.number("cursor").value_or(0);
  return page_response(call, call.store.attempts.kernels(attempt, skipped, call.limit() + 1),
                       [&](const LaunchedKernel& /*last*/) { return skipped + call.limit(); });
}

net::Response list_artifacts(const Call& call, Body /*body*/) {
  return in_background([&call, attempt = selected_attempt(call)] {
    return sorted_page_response(call, call.store.open_reader()->attempts.artifacts(attempt), &Artifact::path);
  });
}

net::Response get_artifact(const Call& call, Body /*body*/) {
  const std::string& path = call.arguments.back();
  const Artifact artifact = require_found(call.store.attempts.find_artifact(selected_attempt(call), path),
                                          formatted("artifact '{}' in job {}", path, call.id()));
  return blob_download(call.store.blobs, artifact.sha256, call.request, fs::path(path).filename());
}

net::Response get_job_input(const Call& call, Body /*body*/) {
  const std::string& path = call.arguments.back();
  const Artifact input = require_found(call.store.attempts.find_input(find_job(call).id, path),
                                       formatted("input '{}' of job {}", path, call.id()));
  return blob_download(call.store.blobs, input.sha256, call.request, fs::path(path).filename());
}

}  // namespace gpumatrix::server::routes

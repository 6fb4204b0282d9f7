#pragma once

#include "server/api/call.hpp"

// The route handlers. Each parses its request, calls the farm or the store, and renders the response. The
// route table is in api.cpp.

namespace gpumatrix::server::routes {

using Body = const std::string&;

// session_routes.cpp
net::Response get_session(const Call& call, Body body);
net::Response sign_in(const Call& call, Body body);
net::Response sign_out(const Call& call, Body body);

// admin_routes.cpp
net::Response list_tokens(const Call& call, Body body);
net::Response create_token(const Call& call, Body body);
net::Response revoke_token(const Call& call, Body body);
net::Response list_actions(const Call& call, Body body);

// matrix_routes.cpp
net::Response list_matrices(const Call& call, Body body);
net::Response get_matrix(const Call& call, Body body);
net::Response put_matrix(const Call& call, Body body);
net::Response check_text(const Call& call, Body body);
net::Response check_stored(const Call& call, Body body);
net::Response list_revisions(const Call& call, Body body);

// run_routes.cpp
std::unique_ptr<net::BodySink> receive_source(const Call& call);
std::unique_ptr<net::BodySink> check_source(const Call& call);
net::Response has_source(const Call& call, Body body);
net::Response record_source(const Call& call, Body body);
net::Response list_runs(const Call& call, Body body);
net::Response list_branches(const Call& call, Body body);
net::Response create_run(const Call& call, Body body);
net::Response get_run(const Call& call, Body body);
net::Response cancel_run(const Call& call, Body body);
net::Response retry_run(const Call& call, Body body);
net::Response retry_job(const Call& call, Body body);
net::Response release_run(const Call& call, Body body);
net::Response withdraw_release(const Call& call, Body body);
net::Response get_manifest(const Call& call, Body body);
net::Response get_junit(const Call& call, Body body);
net::Response get_coverage(const Call& call, Body body);
net::Response get_causes(const Call& call, Body body);
net::Response get_changes(const Call& call, Body body);
net::Response get_run_matrix(const Call& call, Body body);
net::Response get_run_source(const Call& call, Body body);
net::Response get_events(const Call& call, Body body);

// job_routes.cpp
net::Response get_job(const Call& call, Body body);
net::Response get_recipe(const Call& call, Body body);
net::Response get_log(const Call& call, Body body);
net::Response get_audit(const Call& call, Body body);
net::Response list_tests(const Call& call, Body body);
net::Response list_kernels(const Call& call, Body body);
net::Response list_artifacts(const Call& call, Body body);
net::Response get_artifact(const Call& call, Body body);
net::Response get_job_input(const Call& call, Body body);

// test_routes.cpp
net::Response list_case_history(const Call& call, Body body);
net::Response list_case_failures(const Call& call, Body body);

// fleet_routes.cpp
net::Response list_workers(const Call& call, Body body);
net::Response drain_worker(const Call& call, Body body);
net::Response resume_worker(const Call& call, Body body);
net::Response list_pools(const Call& call, Body body);

// project_routes.cpp
net::Response list_projects(const Call& call, Body body);
net::Response list_usage(const Call& call, Body body);

// badge.cpp, metrics.cpp
net::Response get_badge(const Call& call, Body body);
net::Response get_metrics(const Call& call, Body body);

// worker_routes.cpp
net::Response register_worker(const Call& call, Body body);
net::Response unregister_worker(const Call& call, Body body);
net::Response claim(const Call& call, Body body);
net::Response get_input(const Call& call, Body body);
std::unique_ptr<net::BodySink> receive_output(const Call& call);
net::Response record_output(const Call& call, Body body);
net::Response append_log(const Call& call, Body body);
net::Response pin_commit(const Call& call, Body body);
net::Response offer_build(const Call& call, Body body);
net::Response report_result(const Call& call, Body body);

// kernel_routes.cpp
net::Response list_run_diffs(const Call& call, Body body);
net::Response list_run_kernels(const Call& call, Body body);
net::Response list_run_sizes(const Call& call, Body body);
net::Response list_kernel_groups(const Call& call, Body body);
/// Responds to list_kernels() for a build.
net::Response list_shipped_kernels(const Call& call, const JobRecord& build);

}  // namespace gpumatrix::server::routes

#include "server/farm/results.hpp"

#include <climits>
#include <set>

#include "core/text/format.hpp"
#include "core/text/glob.hpp"
#include "server/farm/request_error.hpp"

namespace gpumatrix::server {
namespace {

/// Throws InputError unless the reported cases allow the job to pass.
void check_cases_of_pass(const JobSpec& spec, const AttemptResult& result) {
  const TestCounts cases = result.tests.value_or(TestCounts());
  // A shard with a runner may have got no case, so judge_shards() checks that some shard has one.
  const bool may_be_empty = spec.cell.runner && spec.cell.is_shard();
  const bool has_report = result.tests || !spec.cell.junit.empty() || spec.cell.runner;
  if (has_report && ((cases.passed <= 0 && !may_be_empty) || cases.failed > 0)) {
    throw InputError("a test cannot pass unless its JUnit report has a passed case and no failed one");
  }
  if (spec.cell.runner &&
      (!result.shard || (!may_be_empty && result.shard->listed != result.shard->reported))) {
    throw InputError("a test with a runner cannot pass unless it has reported the cases that it listed");
  }
}

}  // namespace

void check_result(const JobSpec& spec, AttemptId attempt, const AttemptResult& result, Store& store) {
  if (!has_ended(result.state) || result.state == JobState::cancelled) {
    throw InputError(
        formatted("a worker cannot report '{}' as the result of an attempt", name_of(result.state)));
  }
  const bool passed = result.state == JobState::passed;
  // A test need not write any of its `outputs`.
  const bool has_declared_files =
      !spec.cell.outputs.empty() || result.artifacts.empty() == spec.build.artifacts.empty();
  if (passed && (result.exit_code != 0 || !has_declared_files)) {
    throw InputError("a job cannot pass without exit code 0 and the artifacts that the job declares");
  }
  if (passed && !spec.build.artifacts.empty() && spec.build.audit &&
      (!result.audit || !result.audit->problems.empty())) {
    throw InputError("a build with artifacts cannot pass without passing its audit");
  }
  if (passed) {
    check_cases_of_pass(spec, result);
  }
  const GpuWork work = result.gpu_work.value_or(GpuWork());
  if (work.launches < 0 || work.kernels < 0 || result.kernels.size() > max_traced_kernels) {
    throw InputError(formatted("a kernel trace cannot have negative counts, or list more than {} kernels",
                               max_traced_kernels));
  }
  if (result.inventory && !store.attempts.has_file(attempt, *result.inventory)) {
    throw RequestError(RequestError::Kind::invalid,
                       "the kernel inventory has not been uploaded by this attempt");
  }
  std::set<std::string> paths;
  for (const Artifact& artifact : result.artifacts) {
    if (artifact.path.size() > PATH_MAX || !is_safe_relative_path(artifact.path) ||
        !paths.insert(artifact.path).second) {
      throw InputError(formatted("the artifact path '{}' is not a safe relative path, or is listed twice",
                                 artifact.path.substr(0, PATH_MAX)));
    }
    // Accept only files that this attempt has uploaded or reused. Otherwise a worker could name another
    // project's file by its hash, and then read it.
    if (!store.attempts.has_file(attempt, artifact.sha256) ||
        store.blobs.size_of(artifact.sha256) != artifact.size) {
      throw RequestError(RequestError::Kind::invalid,
                         formatted("the artifact '{}' has not been uploaded by this attempt", artifact.path));
    }
  }
}

}  // namespace gpumatrix::server

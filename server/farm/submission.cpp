#include "server/farm/submission.hpp"

#include "core/matrix/plan.hpp"
#include "core/protocol/repository.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "server/farm/labels.hpp"
#include "server/farm/matrices.hpp"
#include "server/farm/reach.hpp"
#include "server/farm/request_error.hpp"
#include "server/farm/suites.hpp"
#include "server/projects/admission.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_url_bytes = 4096;
constexpr std::size_t max_selectors = 1000;

void check_source(const Source& source, const Store& store, const Token& submitter) {
  if (source.sha256.has_value() == !source.git.empty() || source.git.empty() != source.ref.empty()) {
    throw InputError("'source' needs either 'sha256' alone, or both 'git' and 'ref'");
  }
  const auto is_usable = [&](const Digest& digest) {
    return (!submitter.is_limited() || store.open_reader()->tokens.reaches_source(submitter, digest)) &&
           store.blobs.size_of(digest);
  };
  if (source.sha256 && !is_usable(*source.sha256)) {
    throw RequestError(RequestError::Kind::invalid,
                       "no source with the hash " + source.sha256->text() + " has been uploaded",
                       "PUT the archive to /api/v1/sources/HASH first");
  }
  for (const std::string& text : {source.git, source.ref}) {
    if (text.starts_with('-') || printable(text) != text || text.contains('\n') ||
        text.size() > max_url_bytes) {
      throw InputError(formatted("'{}' is not a git URL or ref", printable(text.substr(0, max_url_bytes))));
    }
  }
  if (!source.commit.empty()) {
    require_commit_name(source.commit);
  }
}

/// Checks the parts of a request that do not depend on its matrix or its source.
void check_request(const RunRequest& request) {
  if (!request.matrix.empty() && !request.matrix_name.empty()) {
    throw InputError("give either 'matrix' or 'matrix_name', not both");
  }
  require_label("the branch", request.branch);
  require_label("the base branch", request.base_branch);
  require_label("the tag", request.tag.value_or(""));
  if (request.matrix_path.size() > max_url_bytes) {
    throw InputError(formatted("the matrix file's path is longer than the limit of {} bytes", max_url_bytes));
  }
  if (request.supersede && request.branch.empty()) {
    throw InputError("a run can supersede older runs only if it has a branch",
                     "name the branch with --branch");
  }
  if (request.only.size() + request.tiers.size() > max_selectors) {
    throw InputError(
        formatted("a run can have at most {} tiers and --only patterns in total", max_selectors));
  }
  if (request.pipeline_id && *request.pipeline_id <= 0) {
    throw InputError("'pipeline_id' must be a positive number");
  }
}

/// Validates the request's repository and returns its normalized name, or an empty string if it has none.
std::string checked_repository(const RunRequest& request) {
  const auto name = repository_name(request.repository);
  if (!name && !request.repository.empty()) {
    throw InputError("the repository to send commit statuses to has an invalid name",
                     "write it as github.com/OWNER/NAME, or as its URL");
  }
  if (name && request.source.sha256 && request.source.commit.empty()) {
    throw InputError("the uploaded source needs its commit, so that a status can be sent to the repository",
                     "pass --commit, or set 'source.commit' in the request");
  }
  return name.value_or("");
}

/// Returns the request's options that make the run check less than its matrix asks for, spelled as
/// command-line flags, such as "--no-gpu".
Strings narrowing_flags(const RunRequest& request) {
  Strings flags;
  if (request.no_gpu) {
    flags.emplace_back("--no-gpu");
  }
  for (const std::string& glob : request.only) {
    flags.push_back("--only " + glob);
  }
  if (request.force) {
    flags.emplace_back("--force");
  }
  return flags;
}

bool has_gpu_test(const Matrix& matrix) {
  const auto uses_gpus = [](const Test& test) {
    return std::ranges::any_of(test.pools, [](const Pool& pool) { return !pool.gpus.is_none(); });
  };
  return std::ranges::any_of(matrix.entries,
                             [&](const Entry& entry) { return std::ranges::any_of(entry.tests, uses_gpus); });
}

}  // namespace

Submission plan_submission(const RunRequest& request, const Store& store, std::span<const Pool> named_pools,
                           const Token& submitter, const Projects& projects) {
  check_request(request);
  NewRun run{
      .summary = {.narrowed = narrowing_flags(request), .tiers = request.tiers, .source = request.source},
      .matrix_text = decode_text(request.matrix)};
  if (!request.matrix_name.empty()) {
    const std::unique_ptr<Tables> tables = store.open_reader();
    const Transaction snapshot(tables->database, Transaction::Access::read);
    require_stored_matrix(submitter, request.matrix_name, *tables);
    const MatrixView stored = find_matrix(*tables, request.matrix_name, request.matrix_revision);
    run.matrix_text = stored.text;
    run.summary.matrix_name = stored.name;
    run.summary.matrix_revision = stored.revision;
  }
  const Matrix matrix = load_matrix(run.matrix_text, named_pools);
  if (!matrix.well_formed || (count_errors(matrix.findings) > 0 && !request.force)) {
    reject_matrix(matrix);
  }
  require_project(submitter, matrix.project);
  check_source(request.source, store, submitter);
  run.summary.project = matrix.project;
  run.summary.branch = request.branch;
  run.summary.base_branch = request.base_branch;
  // For a git URL, the first worker that fetches the commit looks up its tag, unless the request names one.
  run.summary.tag = request.source.sha256 ? request.tag.value_or("") : request.tag;
  run.summary.env = request.env;
  run.summary.repository = checked_repository(request);
  run.summary.untrusted = request.untrusted || submitter.untrusted;
  const ProjectSettings& settings = projects.settings_of(matrix.project);
  run.summary.priority = effective_priority(
      settings, request.priority ? parse_priority(std::to_string(*request.priority)) : matrix.priority,
      run.summary.untrusted);
  run.summary.fail_fast = request.fail_fast || matrix.fail_fast;
  run.summary.strict = request.strict || matrix.strict;
  run.summary.matrix_path = request.matrix_name.empty() ? printable(request.matrix_path) : "";
  run.summary.dirty = request.dirty;
  run.summary.pipeline_id = request.pipeline_id;
  run.must_test = run.summary.strict && run.summary.narrowed.empty() && has_gpu_test(matrix);
  run.supersede = request.supersede || matrix.supersede;
  // Require a project name. Unnamed matrices all share the default project, so unrelated runs would cancel
  // each other.
  if (run.supersede && matrix.project == RunSettings().project) {
    throw InputError("a run can supersede older runs only if its matrix has a project name",
                     "add 'project: NAME' to the matrix");
  }
  // Most runs have no shards, and need no connection to the database.
  std::unique_ptr<Tables> history;
  const auto open_history = [&]() -> Tables& {
    if (!history) {
      history = store.open_reader();
    }
    return *history;
  };
  run.jobs = plan_run(matrix, {.tiers = request.tiers,
                               .only = request.only,
                               .no_gpu = request.no_gpu,
                               .force = request.force,
                               .no_cache = request.no_cache,
                               .strict = request.strict,
                               .env = request.env,
                               .total_case_time = [&](const JobSpec& spec) {
                                 return total_case_time(matrix.project, spec, open_history());
                               }});
  if (const auto violation = find_violation(settings, run.summary, run.jobs)) {
    throw RequestError(RequestError::Kind::forbidden, violation->what(), violation->fix());
  }
  std::vector<Finding> findings = matrix.findings;
  if (const auto warning = restrict_jobs(settings, run.summary, run.jobs)) {
    findings.push_back(*warning);
  }
  if (std::ranges::any_of(run.jobs, &CellSpec::is_shard, &JobSpec::cell)) {
    add_shard_plans(run, open_history());
  }
  return {.run = std::move(run), .findings = std::move(findings)};
}

}  // namespace gpumatrix::server

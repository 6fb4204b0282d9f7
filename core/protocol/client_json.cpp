#include "core/diagnosis/report.hpp"
#include "core/protocol/access_messages.hpp"
#include "core/protocol/analysis_messages.hpp"
#include "core/protocol/coverage_messages.hpp"
#include "core/protocol/kernel_messages.hpp"
#include "core/protocol/project_messages.hpp"
#include "core/protocol/release_messages.hpp"
#include "core/protocol/shared_fields.hpp"
#include "core/protocol/test_messages.hpp"

namespace gpumatrix {

BOOST_DESCRIBE_STRUCT(Finding, (), (severity, code, entry, line, message, fix, other_entries))
BOOST_DESCRIBE_STRUCT(Caveat, (), (code, job, message))
BOOST_DESCRIBE_STRUCT(Problem, (), (status, title, detail, fix, findings))
BOOST_DESCRIBE_STRUCT(RunRequest, (),
                      (matrix, matrix_name, matrix_revision, source, tiers, only, no_gpu, no_cache, force,
                       branch, repository, priority, fail_fast, supersede, strict, matrix_path, dirty,
                       pipeline_id, base_branch, tag, env, untrusted))
BOOST_DESCRIBE_STRUCT(AttemptView, (Status, AttemptFacts), (id, worker, gpus, started_at, finished_at))
BOOST_DESCRIBE_STRUCT(JobView, (Status),
                      (id, run, kind, key, needs, entry, line, cuda, platform, pool, pool_label, capability,
                       test, force_jit, build, excused, tested, caveats, queued_at, finished_at, attempt,
                       shard, shards, sanitizer))
BOOST_DESCRIBE_STRUCT(JobHistory, (JobView), (attempts, script))
BOOST_DESCRIBE_STRUCT(RunSummary, (),
                      (id, project, verdict, narrowed, tiers, source, matrix_name, matrix_revision,
                       created_at, finished_at, branch, priority, fail_fast, repository, strict, matrix_path,
                       dirty, pipeline_id, base_branch, tag, env, released_at, untrusted, ready, caveats))
BOOST_DESCRIBE_STRUCT(RunView, (RunSummary), (jobs))
BOOST_DESCRIBE_STRUCT(CreatedRun, (RunView), (findings))
BOOST_DESCRIBE_STRUCT(RunEvent, (), (event, run, totals, url))
BOOST_DESCRIBE_STRUCT(Cause, (), (scope, text, state, excused, jobs))
BOOST_DESCRIBE_STRUCT(RunCauses, (), (causes, total))
BOOST_DESCRIBE_STRUCT(JobOutcome, (), (id, state, excused, cause, driver))
BOOST_DESCRIBE_STRUCT(JobChange, (), (kind, title, before, after))
BOOST_DESCRIBE_STRUCT(RunChanges, (), (base, changes, total))
BOOST_DESCRIBE_STRUCT(KernelTally, (), (no_pool, not_launched, launched, stub))
BOOST_DESCRIBE_STRUCT(ShippedCode, (KernelCode), (gpu, image, launches))
BOOST_DESCRIBE_STRUCT(ShippedKernel, (LaunchedKernel), (family, status, gpus))
BOOST_DESCRIBE_STRUCT(KernelGroup, (KernelTally), (family))
BOOST_DESCRIBE_STRUCT(GpuKernels, (), (gpu, has_pool, kernels, launched, stubs))
BOOST_DESCRIBE_STRUCT(EntryKernels, (KernelTally), (entry, build, is_complete, gpus))
BOOST_DESCRIBE_STRUCT(GpuChange, (), (kind, before, after))
BOOST_DESCRIBE_STRUCT(SizeChange, (), (name, before, after))
BOOST_DESCRIBE_STRUCT(KernelChange, (), (kind, name, demangled, gpus, local_bytes_before, local_bytes_after))
BOOST_DESCRIBE_STRUCT(KernelCounts, (), (stub, spilling, removed, added, changed))
BOOST_DESCRIBE_STRUCT(BinaryDiff, (),
                      (has_changes, regressions, bytes_before, bytes_after, gpus, files, archs, kernel_counts,
                       kernels, notes))
BOOST_DESCRIBE_STRUCT(EntryDiff, (BinaryDiff), (entry, build, base_build, summary))
BOOST_DESCRIBE_STRUCT(SizePoint, (), (run, created_at, commit, bytes, archs))
BOOST_DESCRIBE_STRUCT(ReleaseRequest, (), (force))
BOOST_DESCRIBE_STRUCT(ReleasedFile, (Artifact), (audit))
BOOST_DESCRIBE_STRUCT(ReleaseTest, (), (job, key, gpu, capability, driver))
BOOST_DESCRIBE_STRUCT(ReleasedEntry, (),
                      (entry, folder, job, state, cuda, platform, nvcc, host_compiler, image, needs, audit,
                       tested_on, tests_not_passed, files))
BOOST_DESCRIBE_STRUCT(ReleaseManifest, (), (run, entries))
BOOST_DESCRIBE_STRUCT(BranchView, (), (project, branch, latest_run))
BOOST_DESCRIBE_STRUCT(MatrixSummary, (), (name, revision, created_at, author))
BOOST_DESCRIBE_STRUCT(MatrixView, (MatrixSummary), (text, findings))
BOOST_DESCRIBE_STRUCT(WorkerView, (WorkerInfo),
                      (id, last_seen_at, jobs, draining, drained, leaving, responding))
BOOST_DESCRIBE_STRUCT(WaitingJobs, (), (reason, detail, count, jobs))
BOOST_DESCRIBE_STRUCT(PoolView, (),
                      (name, label, gpus, busy_gpus, quarantined_gpus, queued, waiting_since, on_demand,
                       waiting))
BOOST_DESCRIBE_STRUCT(SessionView, (), (role, name, signed_in, projects, untrusted))
BOOST_DESCRIBE_STRUCT(CoverageView, (TargetReport), (promised, unsupported))
BOOST_DESCRIBE_STRUCT(TestedOn, (), (gpu, driver, state, passed, expected, job))
BOOST_DESCRIBE_STRUCT(EntryCoverage, (), (entry, build, build_state, basis, driver, targets, tested, archs))
BOOST_DESCRIBE_STRUCT(GpuKind, (), (name, generation, products, last_driver))
BOOST_DESCRIBE_STRUCT(RunCoverage, (), (gpus, drivers, entries))
BOOST_DESCRIBE_STRUCT(EntryView, (),
                      (id, cuda, platform, compiler, archs, cubins, ptx, ptx_version, tiers, pools, coverage,
                       minimum_driver, gaps, needs, tests, audit, has_build))
BOOST_DESCRIBE_STRUCT(CheckReport, (), (findings, entries, gpus, tiers))
BOOST_DESCRIBE_STRUCT(TestSeries, (), (project, entry, pool, test))
BOOST_DESCRIBE_STRUCT(CaseHistory, (TestSeries), (suite, name, time, recent, flakes, job))
BOOST_DESCRIBE_STRUCT(CaseFailure, (),
                      (test, suite, name, jobs, base, is_new, is_flaky, confined_to, summary))
BOOST_DESCRIBE_STRUCT(TokenRequest, (), (role, name, projects, expires_at, untrusted))
BOOST_DESCRIBE_STRUCT(Token, (TokenRequest), (id, created_at, revoked_at))
BOOST_DESCRIBE_STRUCT(CreatedToken, (Token), (secret))
BOOST_DESCRIBE_STRUCT(ActionView, (), (id, time, token, actor, kind, subject, project))
BOOST_DESCRIBE_STRUCT(ProjectView, (),
                      (name, visibility, max_priority, pools, repositories, max_gpus, busy_gpus))
BOOST_DESCRIBE_STRUCT(UsageRow, (), (day, project, pool, attempts, queue_time, gpu_time))
BOOST_DESCRIBE_STRUCT(Page<ProjectView>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<UsageRow>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<ActionView>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<Token>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<Artifact>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<BranchView>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<CaseFailure>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<CaseHistory>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<EntryDiff>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<EntryKernels>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<KernelGroup>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<ShippedKernel>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<SizePoint>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<LaunchedKernel>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<MatrixSummary>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<PoolView>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<RunSummary>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<TestCase>, (), (items, next))
BOOST_DESCRIBE_STRUCT(Page<WorkerView>, (), (items, next))
BOOST_DESCRIBE_STRUCT(LauncherView, (), (pool, engine, max, starting, running, note))
BOOST_DESCRIBE_STRUCT(PoolsView, (Page<PoolView>), (builds, launchers, stopped_workers))
BOOST_DESCRIBE_STRUCT(DiagnosisFinding, (AuditFinding), (package, version))
BOOST_DESCRIBE_STRUCT(InstallationReport, (),
                      (path, passed, files_with_code, packages_with_code, targets, findings, not_checked))
BOOST_DESCRIBE_STRUCT(DiagnosisReport, (), (gpus, driver, installations))

GPUMATRIX_JSON_MESSAGE(BinaryDiff)
GPUMATRIX_JSON_MESSAGE(DiagnosisReport)
GPUMATRIX_JSON_MESSAGE(Problem)
GPUMATRIX_JSON_MESSAGE(RunRequest)
GPUMATRIX_JSON_MESSAGE(JobHistory)
GPUMATRIX_JSON_MESSAGE(EntryCoverage)
GPUMATRIX_JSON_MESSAGE(JobView)
GPUMATRIX_JSON_MESSAGE(RunSummary)
GPUMATRIX_JSON_MESSAGE(RunView)
GPUMATRIX_JSON_MESSAGE(std::vector<Finding>)
GPUMATRIX_JSON_MESSAGE(CreatedRun)
GPUMATRIX_JSON_MESSAGE(RunEvent)
GPUMATRIX_JSON_MESSAGE(MatrixView)
GPUMATRIX_JSON_MESSAGE(CheckReport)
GPUMATRIX_JSON_MESSAGE(RunCoverage)
GPUMATRIX_JSON_MESSAGE(RunCauses)
GPUMATRIX_JSON_MESSAGE(RunChanges)
GPUMATRIX_JSON_MESSAGE(ReleaseRequest)
GPUMATRIX_JSON_MESSAGE(ReleaseManifest)
GPUMATRIX_JSON_MESSAGE(SessionView)
GPUMATRIX_JSON_MESSAGE(TokenRequest)
GPUMATRIX_JSON_MESSAGE(CreatedToken)
GPUMATRIX_JSON_MESSAGE(Page<ActionView>)
GPUMATRIX_JSON_MESSAGE(Page<ProjectView>)
GPUMATRIX_JSON_MESSAGE(Page<UsageRow>)
GPUMATRIX_JSON_MESSAGE(Page<Token>)
GPUMATRIX_JSON_MESSAGE(Page<Artifact>)
GPUMATRIX_JSON_MESSAGE(Page<BranchView>)
GPUMATRIX_JSON_MESSAGE(Page<CaseFailure>)
GPUMATRIX_JSON_MESSAGE(Page<CaseHistory>)
GPUMATRIX_JSON_MESSAGE(Page<EntryDiff>)
GPUMATRIX_JSON_MESSAGE(Page<EntryKernels>)
GPUMATRIX_JSON_MESSAGE(Page<KernelGroup>)
GPUMATRIX_JSON_MESSAGE(Page<ShippedKernel>)
GPUMATRIX_JSON_MESSAGE(Page<SizePoint>)
GPUMATRIX_JSON_MESSAGE(Page<LaunchedKernel>)
GPUMATRIX_JSON_MESSAGE(Page<MatrixSummary>)
GPUMATRIX_JSON_MESSAGE(PoolsView)
GPUMATRIX_JSON_MESSAGE(Page<RunSummary>)
GPUMATRIX_JSON_MESSAGE(Page<TestCase>)
GPUMATRIX_JSON_MESSAGE(Page<WorkerView>)

// The database also stores caveats as JSON.
GPUMATRIX_JSON_MESSAGE(std::vector<Caveat>)

}  // namespace gpumatrix

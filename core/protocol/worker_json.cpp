#include "core/binary/kernels/inventory.hpp"
#include "core/protocol/execution_messages.hpp"
#include "core/protocol/shared_fields.hpp"

namespace gpumatrix {

BOOST_DESCRIBE_STRUCT(ArchRequest, (), (words, wish, newest_ptx))
BOOST_DESCRIBE_STRUCT(Variable, (), (name, value))
BOOST_DESCRIBE_STRUCT(Script, (), (run, timeout))
BOOST_DESCRIBE_STRUCT(PruneRule, (), (scope, globs, keep, targets, line, recompress))
BOOST_DESCRIBE_STRUCT(GpuGroup, (), (name, capabilities, product))
BOOST_DESCRIBE_STRUCT(GpuSelector, (), (group, count, memory_bytes, driver))
BOOST_DESCRIBE_STRUCT(Promise, (), (gpus, future, driver, jit))
BOOST_DESCRIBE_STRUCT(GrowthBudget, (), (size, spills))
BOOST_DESCRIBE_STRUCT(BuildSpec, (),
                      (compress, artifacts, prune, promise, max_size_bytes, allow_partial, force, cache,
                       one_of, audit, budget, rehearse_jit))
BOOST_DESCRIBE_STRUCT(GitOptions, (), (history, lfs))
BOOST_DESCRIBE_STRUCT(CellSpec, (),
                      (test, pool, gpus, cuda, junit, force_jit, optional, trace, launches, outputs,
                       has_build, runner, shard, shards, share, retries, sanitizer, suppressions))
BOOST_DESCRIBE_STRUCT(JobSpec, (),
                      (kind, entry, line, cuda, platform, compiler, archs, image, vars, env, secrets, script,
                       allow_failure, strict, queue_timeout, build, cell, needs, git, labels, packages,
                       resources, reads_run_variables, untrusted, repositories))
BOOST_DESCRIBE_STRUCT(Claim, (), (running, stopping, accept, draining, quarantined, fetching, disk_full))
BOOST_DESCRIBE_STRUCT(Assignment, (),
                      (attempt, job, run, spec, source, inputs, gpus, must_link, private_paths, project,
                       branch, tag, tiers, input_conflict, toolkit_fatbins, share, shard_plan, earlier_cases))
BOOST_DESCRIBE_STRUCT(BuildQuery, (), (key))
BOOST_DESCRIBE_STRUCT(EarlierBuild, (AttemptFacts), (artifacts))
BOOST_DESCRIBE_STRUCT(BuildOffer, (), (reuse, wait_for))
BOOST_DESCRIBE_STRUCT(Orders, (), (start, stop, lease))
BOOST_DESCRIBE_STRUCT(CommitPin, (), (commit, tag))

BOOST_DESCRIBE_STRUCT(NamedKernel, (KernelCode), (name))
BOOST_DESCRIBE_STRUCT(KernelReport, (NamedKernel), (arch))
BOOST_DESCRIBE_STRUCT(KernelBody, (KernelCode), (image))
BOOST_DESCRIBE_STRUCT(UnitImage, (), (target, is_debug, is_read))
BOOST_DESCRIBE_STRUCT(UnitKernel, (), (name, bodies))
BOOST_DESCRIBE_STRUCT(KernelUnit, (), (images, kernels, is_fallback))
BOOST_DESCRIBE_STRUCT(FileReport, (),
                      (path, host, fatbins, images, archs, targets, notes, one_of, alternative, bytes,
                       kernels, ptx_kernels))
BOOST_DESCRIBE_STRUCT(PackageReport, (), (path, passed, files_with_code, targets))
BOOST_DESCRIBE_STRUCT(AuditReport, (), (files, problems, reach, findings, packages))
BOOST_DESCRIBE_STRUCT(AttemptResult, (Status, AttemptFacts),
                      (artifacts, audit, inventory, cases, kernels, quarantined, build_key, disk_full))

BOOST_DESCRIBE_STRUCT(JobLimits, (), (memory_bytes, cpus, processes))
BOOST_DESCRIBE_STRUCT(ResourceUse, (),
                      (peak_memory_bytes, cpu_time, oom_killed, reached_memory_limit, reached_process_limit))
BOOST_DESCRIBE_STRUCT(ExecutionRequest, (),
                      (assignment, secrets, passed, gpus, reuse, opens_shell, sets_jit_variable, limits))
BOOST_DESCRIBE_STRUCT(ScriptExit, (), (code, signal, timed_out, stuck, elapsed, use))
BOOST_DESCRIBE_STRUCT(PhaseFailure, (), (kind, detail))
BOOST_DESCRIBE_STRUCT(DriverError, (), (stage, code, kernel))
BOOST_DESCRIBE_STRUCT(LaunchTrace, (), (launches, kernels, has_all_names, loaded_driver, errors))
BOOST_DESCRIBE_STRUCT(ExecutionFacts, (),
                      (failure, exit, warnings, nvcc, host_compiler, pruned, links, only_repackaged,
                       toolkit_fatbins, artifacts, audit, has_inventory, trace))

GPUMATRIX_JSON_MESSAGE(WorkerInfo)
GPUMATRIX_JSON_MESSAGE(Assignment)
GPUMATRIX_JSON_MESSAGE(Claim)
GPUMATRIX_JSON_MESSAGE(BuildQuery)
GPUMATRIX_JSON_MESSAGE(BuildOffer)
GPUMATRIX_JSON_MESSAGE(ExecutionRequest)
GPUMATRIX_JSON_MESSAGE(ExecutionFacts)
GPUMATRIX_JSON_MESSAGE(Orders)
GPUMATRIX_JSON_MESSAGE(CommitPin)
GPUMATRIX_JSON_MESSAGE(AttemptResult)

// The database also stores these types as JSON.
GPUMATRIX_JSON_MESSAGE(JobSpec)
GPUMATRIX_JSON_MESSAGE(AttemptFacts)
GPUMATRIX_JSON_MESSAGE(AuditReport)
GPUMATRIX_JSON_MESSAGE(KernelUnit)
GPUMATRIX_JSON_MESSAGE(std::vector<Gpu>)
GPUMATRIX_JSON_MESSAGE(std::vector<TestCase>)
GPUMATRIX_JSON_MESSAGE(Strings)
GPUMATRIX_JSON_MESSAGE(ShardPlan)
GPUMATRIX_JSON_MESSAGE(Environment)

template std::vector<JsonField> encode_json_fields<JobSpec>(const JobSpec&);

}  // namespace gpumatrix

#pragma once

#include "core/protocol/json_mapping.hpp"
#include "core/protocol/worker_messages.hpp"

// Lists the JSON fields of the types that appear in both worker and client messages. Only core/protocol may
// include this header.

namespace gpumatrix {

BOOST_DESCRIBE_STRUCT(Gpu, (),
                      (uuid, model, capability, memory_bytes, driver, kernel_driver, driver_library, index))
BOOST_DESCRIBE_STRUCT(HostCompiler, (), (compiler, platform, path, links))
BOOST_DESCRIBE_STRUCT(ToolkitInfo, (),
                      (version, path, nvprune, compilers, on_demand, cuda_compilers, packages))
BOOST_DESCRIBE_STRUCT(Resources, (), (cpus, memory_bytes))
BOOST_DESCRIBE_STRUCT(Quarantine, (), (uuid, reason))
BOOST_DESCRIBE_STRUCT(WorkerInfo, (),
                      (name, version, platform, slots, toolkits, gpus, quarantined, secrets, isolation,
                       containers, features, disk_full, labels, resources, compilers, secret_projects,
                       limits))
BOOST_DESCRIBE_STRUCT(Source, (), (sha256, git, ref, commit))
BOOST_DESCRIBE_STRUCT(Artifact, (), (path, sha256, size, executable))
BOOST_DESCRIBE_STRUCT(Status, (), (state, reason, detail))
BOOST_DESCRIBE_STRUCT(PrunedFile, (), (file, size_before, size_after, kept, removed))
BOOST_DESCRIBE_STRUCT(ArchFallback, (), (gpu, archs, outcome))
BOOST_DESCRIBE_STRUCT(ArchShare, (), (arch, images, bytes, fallbacks))
BOOST_DESCRIBE_STRUCT(FatbinRange, (), (path, first, count))
BOOST_DESCRIBE_STRUCT(KernelCode, (),
                      (registers, local_bytes, shared_bytes, max_threads, stub, code_bytes, hash))
BOOST_DESCRIBE_STRUCT(TargetReport, (), (gpu, outcome, reason, minimum_driver))
BOOST_DESCRIBE_STRUCT(AuditFinding, (), (severity, code, path, gpu, message, fix))
BOOST_DESCRIBE_STRUCT(TestCase, (), (suite, name, outcome, message, time, carried_over, earlier_failure))
BOOST_DESCRIBE_STRUCT(CaseChecksum, (), (count, sum))
BOOST_DESCRIBE_STRUCT(ShardFacts, (), (listed, reported, missed_launches, total_launches))
BOOST_DESCRIBE_STRUCT(TestCounts, (), (passed, failed, skipped))
BOOST_DESCRIBE_STRUCT(GpuWork, (), (launches, kernels))
BOOST_DESCRIBE_STRUCT(LaunchedKernel, (), (name, demangled, launches))
BOOST_DESCRIBE_STRUCT(LogLine, (), (number, text))
BOOST_DESCRIBE_STRUCT(AttemptFacts, (),
                      (exit_code, signal, cuda_error, nvcc, host_compiler, image, pruned, warnings, audited,
                       prediction, disagrees, tests, reused_from, links, stuck, gpu_work, has_unnamed_kernels,
                       trace_note, unconfirmed_launches, error_line, not_inspected, only_repackaged,
                       toolkit_fatbins, shard, peak_memory_bytes, cpu_time))

}  // namespace gpumatrix

#pragma once

#include "core/files/cache.hpp"
#include "worker/gpu/health.hpp"
#include "worker/isolation/sandbox.hpp"
#include "worker/isolation/secrets.hpp"
#include "worker/limits/job_cgroup.hpp"
#include "worker/steps/compile_cache.hpp"
#include "worker/steps/containers.hpp"
#include "worker/toolkit/registry.hpp"

namespace gpumatrix::worker {

/// The state and services that all of a worker's jobs share.
struct WorkerContext {
  WorkerInfo info;
  /// The environment variables that a job on the host inherits from the worker.
  Environment inherited;
  /// The subset of `inherited` that `--pass-env` names. A container gets only this subset.
  Environment passed;
  Secrets secrets;
  Sandbox sandbox;
  const ParentCgroup& parent_cgroup;
  /// The limits of a job that asks for no CPUs and no memory.
  JobLimits default_limits;
  GpuLocks& gpu_locks;
  GpuHealth& health;
  ToolkitRegistry& registry;
  Containers& containers;
  FileCache& files;
  CompileCaches compile_caches;
  FingerprintScope fingerprint_scope = FingerprintScope::any_machine;
  /// Tells the server that a test has started (true) or finished (false) a slow download of its inputs. In
  /// the meantime, the server may assign the test's GPUs to another test.
  std::function<void(AttemptId, bool)> set_fetching;
  /// If true, an interactive shell replaces the job's script, and the phases after the script are skipped.
  bool opens_shell = false;
};

}  // namespace gpumatrix::worker

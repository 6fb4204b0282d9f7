#pragma once

#include "core/matrix/entry.hpp"

namespace gpumatrix {

/// A job is either an entry's build, or a cell, which runs one test on one pool.
enum class JobKind : std::uint8_t { build, cell };
BOOST_DESCRIBE_ENUM(JobKind, build, cell)

/// The settings that only a build job has. Most are copied from the Entry.
struct BuildSpec {
  std::optional<Compression> compress;
  Strings artifacts;
  std::vector<PruneRule> prune;
  Promise promise;
  std::optional<std::int64_t> max_size_bytes;
  Strings allow_partial;
  /// True (`--force`) to only warn, instead of failing the build, if pruning removes code that a promised GPU
  /// needs. The tests then still run, and show what happens on that GPU.
  bool force = false;
  /// True if the build may reuse an earlier build, and may itself be reused.
  bool cache = false;
  /// Globs for artifacts that are alternatives; see Entry::one_of.
  Strings one_of;
  /// False if the artifacts are not audited; see Entry::audit.
  bool audit = true;
  GrowthBudget budget;
  bool rehearse_jit = true;
};

/// The settings that only a cell (the job that runs one test on one pool) has.
struct CellSpec {
  std::string test;
  std::string pool;
  GpuSelector gpus;
  /// A toolkit that the GPU machine must have.
  std::optional<CudaVersion> cuda;
  std::string junit;
  bool force_jit = false;
  /// True if the cell's pool has `optional: true`; see Pool::optional.
  bool optional = false;
  // The next two members come from the test's `launches` key. See Test for their meaning.
  bool trace = true;
  Strings launches;
  /// Globs for the files to keep after the test, however it ends.
  Strings outputs;
  /// False if the entry has `build: none`. The test then requires the entry's toolkit and compiler.
  bool has_build = true;
  std::optional<Runner> runner;
  /// This job's index among the test's jobs on this pool, from 0, and their number.
  int shard = 0;
  int shards = 1;
  // The next two members are documented in Test.
  int share = 1;
  int retries = 0;
  /// The tool that the script runs under, if any, and its file of findings to ignore.
  std::optional<SanitizerTool> sanitizer;
  std::string suppressions;

  [[nodiscard]] bool is_shard() const { return shards > 1; }
  /// Returns `+jit` if the job forces JIT compilation, `+TOOL` if it runs under a sanitizer, or else nothing.
  [[nodiscard]] std::string variant() const {
    if (sanitizer) {
      return "+" + name_of(*sanitizer);
    }
    return force_jit ? "+jit" : "";
  }
};

/// Everything that the scheduler and a worker need to know about one job. The spec is stored with the job, so
/// an existing run does not change if a later release reads its matrix differently.
struct JobSpec {
  JobKind kind = JobKind::build;
  std::string entry;
  /// The line of the entry's row in the matrix file.
  int line = 0;
  /// The entry's toolkit. It is empty for `cuda: none`.
  CudaVersion cuda;
  Platform platform = Platform::x86_64;
  std::optional<Compiler> compiler;
  /// The archs as the user wrote them. The worker resolves them, because `native` depends on its GPUs, and
  /// `all` depends on its nvcc if gpumatrix does not know the toolkit.
  ArchRequest archs;
  /// The container image to run in, or empty to run directly on the worker.
  std::string image;
  Variables vars;
  Environment env;
  Strings secrets;
  Script script;
  bool allow_failure = false;
  bool strict = false;
  std::optional<Duration> queue_timeout;
  // Only one of these two is filled in, depending on `kind`. The exception is `build.audit`, which also tells
  // a cell whether to predict its result from its inputs.
  BuildSpec build;
  CellSpec cell;
  /// The keys of the builds that this job waits for and gets the artifacts of. A cell needs its entry's
  /// build, or else what its entry needs.
  Strings needs;
  GitOptions git;
  // The next three members are documented in Entry.
  Strings labels;
  Strings packages;
  Resources resources;
  /// True if the script mentions a variable that describes the run, such as GPUMATRIX_TAG. An older worker
  /// would leave that variable unset.
  bool reads_run_variables = false;
  /// True if the job belongs to an untrusted run; see RunSummary::untrusted.
  bool untrusted = false;
  /// Globs for the only git repositories that the job's submodules may come from. Empty means any.
  Strings repositories;

  [[nodiscard]] bool has_toolkit() const { return cuda.precision() > 0; }
  /// True for a test that runs on a GPU. Every other job takes one of a worker's slots.
  [[nodiscard]] bool uses_gpus() const { return kind == JobKind::cell && !cell.gpus.is_none(); }
  /// Returns the name that identifies this job in every run of its matrix. A build's key is its entry's id,
  /// and a cell's has the form `ENTRY/TEST@POOL`, followed by its variant, and by `#INDEX` if it is a shard.
  [[nodiscard]] std::string key() const {
    if (kind == JobKind::build) {
      return entry;
    }
    return entry + "/" + cell.test + "@" + cell.pool + cell.variant() +
           (cell.is_shard() ? "#" + std::to_string(cell.shard) : "");
  }
};

}  // namespace gpumatrix

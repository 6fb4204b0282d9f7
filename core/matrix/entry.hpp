#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/cuda/arch_list.hpp"
#include "core/cuda/promise.hpp"
#include "core/matrix/axes.hpp"
#include "core/matrix/condition.hpp"
#include "core/matrix/growth_budget.hpp"
#include "core/matrix/resources.hpp"
#include "core/matrix/suite.hpp"
#include "core/text/shared_text.hpp"
#include "core/text/strings.hpp"
#include "core/text/units.hpp"

namespace gpumatrix {

/// A script for `bash -eo pipefail`, and its time limit.
struct Script {
  /// The script's text. It is shared, because thousands of jobs may have the same script.
  SharedText run;
  Duration timeout = std::chrono::hours(1);
};

/// The top-level `git` key, which says what the jobs' source has besides the files of the commit.
struct GitOptions {
  /// True if the source is a git checkout with the commit's whole history and all tags.
  bool history = false;
  /// True if the files that Git LFS stores have their real content.
  bool lfs = false;

  bool operator==(const GitOptions&) const = default;
};

/// One item of an entry's `needs`. It selects the entries whose artifacts that entry's jobs get.
struct Need {
  /// The `name` of the needed entries.
  std::string name;
  /// If the item is a map, this is the condition that the needed entries must meet.
  std::optional<Condition> condition;
  /// The axes that `condition` names, such as "cuda" or a var. The entries need not agree on these.
  Strings chosen_axes;
  int line = 0;
};

/// A kind of GPU to run tests on, such as `hopper`. A test gets one job (a cell) on each of its pools.
struct Pool {
  std::string name;
  GpuSelector gpus;
  /// If set, only entries of this platform use the pool.
  std::optional<Platform> platform;
  /// True if the run can still pass when this pool's jobs never run or hit an infrastructure error. A test
  /// that fails on this pool still fails the run.
  bool optional = false;
  /// Labels such as "nightly". The pool is used only if a run selects one of them with `--tier`, or if the
  /// list is empty.
  Strings tiers;
  int line = 0;
};

/// One test of an entry.
struct Test {
  /// The test's name. It may be empty if the entry has only one test. If the test's `vars` or `cuda` list
  /// several values, there is one Test for each combination, and the name ends with it, as in `unit-std=20`.
  std::string name;
  Script script;
  /// The path, glob or folder of the JUnit report that the test writes, or empty if there is none.
  std::string junit;
  /// True to run the test a second time from PTX alone, on each pool that can run the entry's PTX.
  bool force_jit = false;
  /// True if the test's kernel launches are traced. `launches: false` turns this off.
  bool trace = true;
  /// Globs for kernel names. The test must launch at least one kernel that matches each glob.
  Strings launches;
  /// A toolkit that the GPU machine must have. Its shared libraries come first on the test's library path.
  std::optional<CudaVersion> cuda;
  /// Globs for the files to keep after the test, however it ends.
  Strings outputs;
  Resources resources;
  /// True if this test may fail, even if its entry does not have `allow_failure`.
  bool allow_failure = false;
  std::optional<Runner> runner;
  ShardRequest shards;
  /// How many jobs may use one GPU at once, including this one.
  int share = 1;
  /// How many times a failed job runs again.
  int retries = 0;
  /// The test runs once more under each of these tools.
  std::vector<SanitizerTool> sanitize;
  /// The path of a file with the sanitizer's findings to ignore, or empty if there is none.
  std::string suppressions;
  // A test inherits `labels`, `image` (a container image), `vars`, `env` and `pools` from its entry, and may
  // override them. These members hold the result.
  Strings labels;
  std::string image;
  Variables vars;
  Environment env;
  std::vector<Pool> pools;
  Strings tiers;
  int line = 0;
};

/// What a pruning rule applies to: the toolkit's static libraries before the build, or artifacts after it.
enum class PruneScope : std::uint8_t { libraries, artifacts };
BOOST_DESCRIBE_ENUM(PruneScope, libraries, artifacts)

/// Which GPU code a pruning rule keeps: the listed targets, the code that the promised GPUs need
/// (`keep: auto`), or all of it.
enum class Keep : std::uint8_t { listed, promised, all };
BOOST_DESCRIBE_ENUM(Keep, listed, promised, all)

/// One item of `prune`. It removes unneeded GPU code from the files that match its globs.
struct PruneRule {
  PruneScope scope = PruneScope::libraries;
  Strings globs;
  Keep keep = Keep::promised;
  /// The targets to keep. Only used with Keep::listed.
  Targets targets;
  int line = 0;
  /// True to store the code that is kept with zstd. Only a rule for artifacts can have this.
  bool recompress = false;
};

/// The compression mode for fatbins, named as in nvcc's `--compress-mode`.
enum class Compression : std::uint8_t { none, speed, balance, size };
BOOST_DESCRIBE_ENUM(Compression, none, speed, balance, size)

/// An entry's `supports` key as the user wrote it. promise_of() fills in the defaults to make a Promise.
struct Supports {
  /// The GPUs that the build must run on. If the list is empty, the GPUs of the entry's pools are used.
  std::vector<GpuGroup> gpus;
  bool future = false;
  /// The oldest driver that the build must run on, or nullopt for the driver that ships with the toolkit.
  std::optional<DriverVersion> driver;
  bool jit = true;
};

/// One build configuration of the matrix and its tests, after defaults, rules and placeholders are applied.
struct Entry {
  std::string id;
  Axes axes;
  ArchRequest arch_request;
  ArchList archs;
  Supports supports;
  /// The container image to build in, or empty to build directly on the worker.
  std::string image;
  Environment env;
  Strings secrets;
  std::optional<Compression> compress;
  std::vector<Need> needs;
  /// The entries that `needs` selects, as indexes into Matrix::entries.
  std::vector<std::size_t> needed_entries;
  /// True if another entry needs this one.
  bool is_needed = false;
  /// The labels that a worker must have.
  Strings labels;
  /// The conda-forge names of the packages that the toolkit must have.
  Strings packages;
  /// False for `build: none`, where the entry only has tests.
  bool has_build = true;
  Script build;
  /// The CPUs and the memory that the build asks for.
  Resources resources;
  Strings artifacts;
  /// True if the artifacts are audited. With `cuda: none`, it is false unless the matrix sets it.
  bool audit = true;
  std::vector<PruneRule> prune;
  std::optional<std::int64_t> max_size_bytes;
  GrowthBudget budget;
  /// True if the audit assembles the PTX of the promised GPUs that have no cubin.
  bool rehearse_jit = true;
  /// Globs for the names of kernels that the audit allows to be missing on some promised GPUs.
  Strings allow_partial;
  /// Globs over the paths of artifacts. The files or folders that one glob matches are alternatives, of which
  /// the program picks one at run time.
  Strings one_of;
  /// The entry's pools. A test runs on these unless it has a `pools` key.
  std::vector<Pool> pools;
  std::vector<Test> tests;
  Strings tiers;
  bool allow_failure = false;
  bool cache = true;
  std::optional<Duration> queue_timeout;

  /// The line of the entry's row in the matrix file.
  int line = 0;
  /// The line on which each key was set, whether in the row, a rule or the defaults. Keys are in lower case.
  std::map<std::string, int, std::less<>> key_lines;

  /// Returns the line on which `key` was set, or the row's line if it was not set.
  [[nodiscard]] int line_of(std::string_view key) const {
    const auto found = key_lines.find(key);
    return found == key_lines.end() ? line : found->second;
  }
};

}  // namespace gpumatrix

#pragma once

#include "core/binary/audit/report.hpp"
#include "core/files/digest.hpp"
#include "core/protocol/states.hpp"

// The messages between workers and the server. Each member's name is also the name of its JSON field; see
// docs/api.md.

namespace gpumatrix {

/// The largest log of one attempt, and the largest source archive or artifact, that the server accepts.
inline constexpr std::int64_t max_log_bytes = 64'000'000;
inline constexpr std::int64_t max_blob_bytes = 64'000'000'000;

/// The largest number of launched kernels that the server stores for one attempt.
inline constexpr std::size_t max_traced_kernels = 10'000;

/// The most build slots and GPUs that one worker may offer.
inline constexpr int max_worker_slots = 4096;
inline constexpr std::size_t max_worker_gpus = 1024;

/// The names of the optional features of a worker. A worker ignores job fields that it does not know, so the
/// scheduler gives it a job only if it has declared every feature that the job needs.
namespace feature {
/// The worker reports everything that the server needs to judge a job in strict mode.
inline constexpr const char* strict = "strict";
/// The worker can trace the kernels that a test launches.
inline constexpr const char* trace = "trace";
/// The worker's audit understands the matrix key `one_of`.
inline constexpr const char* one_of = "one_of";
/// The worker understands `needs`, `git`, `outputs`, `cuda: none`, `audit: false` and the pool `none`, and
/// sets the variables that describe the run.
inline constexpr const char* pipelines = "pipelines";
/// The worker reports the kernels of a build's artifacts.
inline constexpr const char* inventory = "inventory";
/// The worker prunes artifacts of every kind without nvprune, and understands `recompress`.
inline constexpr const char* prune = "prune";
/// The worker understands `runner`, `shards`, `share` and `sanitize`.
inline constexpr const char* suites = "suites";
/// The worker has compute-sanitizer, or can install it.
inline constexpr const char* sanitizer = "sanitizer";
/// The worker understands untrusted runs, and the `repositories` setting of a project.
inline constexpr const char* projects = "projects";
}  // namespace feature

/// The HTTP header that carries a random secret, which each worker generates for itself. The secret prevents
/// other workers with the same token from acting as this worker.
inline constexpr const char* worker_key_header = "worker-key";

/// A host compiler that a toolkit accepts.
struct HostCompiler {
  Compiler compiler;
  Platform platform = Platform::x86_64;
  std::string path;
  /// True if this compiler can link programs. It is false for a cross compiler if the toolkit lacks the
  /// libraries for `platform`. Such a compiler can only produce object files.
  bool links = true;
};

/// A CUDA toolkit that a worker offers.
struct ToolkitInfo {
  /// The full version that nvcc reports, such as 12.4.131.
  CudaVersion version;
  std::string path;
  bool nvprune = false;
  /// The host compilers that work with this toolkit, in order of preference.
  std::vector<HostCompiler> compilers;
  /// True if the worker installs the toolkit when a job first needs it. Until then, `path` is empty, and
  /// `version` has only a major and a minor part.
  bool on_demand = false;
  /// The compilers that can use this toolkit to compile device code themselves: Clang's CUDA mode and NVHPC.
  /// They are not in `compilers`, because clients of the first release reject their names.
  std::vector<HostCompiler> cuda_compilers;
  /// The conda-forge names of the packages that the toolkit has. With `on_demand`, they can be installed.
  Strings packages;
};

/// A GPU that has failed its health probe (a small test kernel). It gets no jobs until it passes the probe.
struct Quarantine {
  std::string uuid;
  std::string reason;

  bool operator==(const Quarantine&) const = default;
};

/// The description that a worker sends when it registers with the server.
struct WorkerInfo {
  std::string name;
  std::string version;
  Platform platform = Platform::x86_64;
  /// The number of builds and tests without a GPU that the worker runs at once. Other tests are limited by
  /// its GPUs instead.
  int slots = 0;
  std::vector<ToolkitInfo> toolkits;
  std::vector<Gpu> gpus;
  std::vector<Quarantine> quarantined;
  /// The names of the secrets that the worker has.
  Strings secrets;
  /// How the worker isolates jobs. The list has "bubblewrap", "job-user", both or neither.
  Strings isolation;
  /// The engine that runs jobs in container images: "podman", "docker", or empty if the worker has none.
  std::string containers;
  /// The features that the worker supports; see the `feature` namespace.
  Strings features;
  /// True while the worker accepts no jobs because the disk of its work folder is nearly full.
  bool disk_full = false;
  /// The names that `--label` gives the worker, in lower case.
  Strings labels;
  /// The CPUs and the memory that jobs can ask for.
  Resources resources;
  /// The machine's native C++ compilers, for entries with `cuda: none`.
  std::vector<HostCompiler> compilers;
  /// The projects that each secret is limited to. A secret that is not listed here is for all projects.
  std::map<std::string, Strings> secret_projects;
  /// The limits that the worker enforces for jobs outside containers: "memory", "cpus" and "processes".
  Strings limits;

  /// True if the worker has this secret, and gives it to the project's jobs.
  [[nodiscard]] bool offers_secret(const std::string& secret, const std::string& project) const;
};

/// The source code of a run: either an uploaded archive, or a git repository and a ref.
struct Source {
  std::optional<Digest> sha256;
  std::string git;
  std::string ref;
  /// The commit that `ref` pointed to when the run's first job fetched it. All jobs of the run use this
  /// commit.
  std::string commit;
};

/// A file that a build produced, or one of a test's `outputs`. The server stores its content as a blob under
/// the hash.
struct Artifact {
  std::string path;
  Digest sha256;
  std::int64_t size = 0;
  bool executable = false;
};

/// The result of one test case.
enum class TestOutcome : std::uint8_t { failed, skipped, passed };
BOOST_DESCRIBE_ENUM(TestOutcome, failed, skipped, passed)

/// One case from the JUnit report that a test wrote.
struct TestCase {
  std::string suite;
  std::string name;
  TestOutcome outcome = TestOutcome::failed;
  std::string message;
  Duration time{0};
  /// True if the case did not run in this attempt, which is a retry, because it had passed or was skipped
  /// before.
  bool carried_over = false;
  /// The case's message in the job's first attempt in which it failed, if that is an earlier one. The server
  /// sets this.
  std::optional<std::string> earlier_failure;

  /// Returns the text that identifies the case in a list of cases.
  [[nodiscard]] std::string key() const { return suite + "\t" + name; }
};

/// For each shard of a test, the keys of the cases whose times are known and that it is to run.
using ShardPlan = std::vector<Strings>;

/// A worker's long-poll request for work. It also renews the worker's lease, which tells the server that the
/// worker is alive. The server responds as soon as there is an attempt to start or stop.
struct Claim {
  /// The attempts that the worker is running. If an attempt that is assigned to the worker is missing here,
  /// the server sends it again.
  std::vector<AttemptId> running;
  /// The running attempts that the worker is already stopping, so that the server does not ask again.
  std::vector<AttemptId> stopping;
  /// The largest number of new attempts that the worker will accept.
  int accept = 0;
  /// True if the worker will exit when its running attempts have ended.
  bool draining = false;
  /// All of the worker's GPUs that are currently quarantined.
  std::vector<Quarantine> quarantined;
  /// The test attempts that are still downloading their inputs. Their GPUs are idle meanwhile, so the
  /// scheduler may give each of those GPUs to one other test.
  std::vector<AttemptId> fetching;
  /// True if the disk of the worker's work folder is nearly full. The server gives the worker no jobs until a
  /// later Claim sets this to false.
  bool disk_full = false;
};

/// Everything that a worker needs to run one attempt of a job.
struct Assignment {
  AttemptId attempt = 0;
  JobId job = 0;
  RunId run = 0;
  JobSpec spec;
  Source source;
  /// The artifacts of all builds that the job needs, directly or not, sorted by path.
  std::vector<Artifact> inputs;
  /// The GPUs that a test runs on.
  std::vector<Gpu> gpus;
  /// True if the worker must choose a compiler that can link; see HostCompiler::links.
  bool must_link = false;
  /// The paths of the server's data folder and other private files. If the server runs on the same machine,
  /// the worker hides them from the job.
  Strings private_paths;
  std::string project;
  // The next three members are documented in RunSummary.
  std::string branch;
  std::optional<std::string> tag;
  Strings tiers;
  /// If two of the needed builds have different files at one path, this says which, and the job must fail.
  std::string input_conflict;
  /// For a `force_jit` test, the fatbins in `inputs` that come from the toolkit's static libraries.
  std::vector<FatbinRange> toolkit_fatbins;
  /// How many jobs may use `gpus` at once. It is 1 if the test has them to itself.
  int share = 1;
  /// Empty unless the job is a shard with a `runner` and a history.
  ShardPlan shard_plan;
  /// If this attempt retries a test with a `runner`, the cases that do not have to run again.
  std::vector<TestCase> earlier_cases;
};

/// The server's response to a Claim: the attempts that the worker should start and stop.
struct Orders {
  std::vector<Assignment> start;
  std::vector<AttemptId> stop;
  /// How long the worker may be silent before the server gives its jobs to other workers. Older servers do
  /// not send this.
  std::optional<Duration> lease;
};

/// The commit that the run's git ref resolved to. A worker sends the commit that it fetched, and the server
/// responds with the commit that all jobs of the run must use.
struct CommitPin {
  std::string commit;
  /// The commit's tag, or an empty string if it has none. Older workers do not send this.
  std::optional<std::string> tag;
};

/// The effect of pruning on one file.
struct PrunedFile {
  std::string file;
  std::int64_t size_before = 0;
  std::int64_t size_after = 0;
  Targets kept;
  Targets removed;
};

/// The number of cases with each outcome in a test's JUnit report.
struct TestCounts {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
};

/// Identifies a list of cases in any order. The checksums of the parts of a list add up to that of the whole,
/// which lets the server check that the shards of a test ran each case once without getting their lists.
struct CaseChecksum {
  std::int64_t count = 0;
  /// The sum of the hashes of the cases' keys, modulo 2^52 so that JSON can hold it.
  std::int64_t sum = 0;

  static CaseChecksum of(std::string_view key);
  CaseChecksum& operator+=(const CaseChecksum& other);
  bool operator==(const CaseChecksum&) const = default;
};

/// What the server needs from one shard to judge the whole test.
struct ShardFacts {
  /// The cases that the runner listed for the whole test, and those that this shard reported.
  CaseChecksum listed;
  CaseChecksum reported;
  /// The test's `launches` globs that match no kernel of this shard. The server sets this.
  Strings missed_launches;
  /// The kernel launches of all shards together. The server sets this for the shard that passes last.
  std::optional<std::int64_t> total_launches;
};

/// What a traced test did on its GPUs.
struct GpuWork {
  /// The total number of launches. Launching a CUDA graph counts as one.
  std::int64_t launches = 0;
  /// The number of distinct kernels whose names are known.
  int kernels = 0;
};

/// A kernel that a traced test launched.
struct LaunchedKernel {
  /// The kernel's symbol name, which is mangled for C++ kernels.
  std::string name;
  std::string demangled;
  /// The number of launches. A kernel in a CUDA graph counts once for each time that it was added to the
  /// graph, however often the graph ran.
  std::int64_t launches = 0;
};

/// One line of an attempt's log.
struct LogLine {
  /// The line number, starting at 1.
  std::int64_t number = 0;
  std::string text;
};

/// The details that a worker reports about an attempt, in addition to its status.
struct AttemptFacts {
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::optional<int> cuda_error;
  /// The full versions of nvcc and the host compiler. Each is empty if the attempt did not use it.
  std::string nvcc;
  std::string host_compiler;
  /// The id of the container image that the attempt ran in.
  std::string image;
  std::vector<PrunedFile> pruned;
  Strings warnings;
  /// True if the build's artifacts were audited. False if it declares none, or if its audit is off.
  bool audited = false;
  /// For a test job, `prediction` says whether the audit of the build expected its code to run on this GPU
  /// and driver. `disagrees` is true if the test's result contradicts the prediction.
  std::optional<TargetReport> prediction;
  bool disagrees = false;
  /// The case counts from the test's JUnit report, if the matrix names one.
  std::optional<TestCounts> tests;
  /// If the build was reused from the cache, this is the job that produced its artifacts.
  std::optional<JobId> reused_from;
  /// The paths of the artifacts that are symbolic links to another artifact. The audit skips them, so that
  /// it counts each file only once.
  Strings links;
  /// True if some of the attempt's processes survived SIGKILL.
  bool stuck = false;
  /// The launch counts, or empty if the attempt was not traced.
  std::optional<GpuWork> gpu_work;
  /// True if the test launched kernels whose names the tracer could not record.
  bool has_unnamed_kernels = false;
  /// An explanation, derived from the trace, of why the test launched no kernel or some kernels failed to
  /// run. It is empty if the trace suggests none.
  std::string trace_note;
  /// The test's `launches` globs that match no recorded kernel, but may match one whose name the tracer could
  /// not record. The server sets this, and reports them in a `not_traced` caveat.
  Strings unconfirmed_launches;
  /// If the script failed, this is the line of the log that most likely shows why.
  std::optional<LogLine> error_line;
  /// For a build, one sentence for each artifact with device code that the audit could not read.
  Strings not_inspected;
  /// True if a build ran no CUDA compiler, and only packaged the device code of the builds that it needs.
  bool only_repackaged = false;
  /// For a build, the fatbins in its artifacts that come from the toolkit's static libraries.
  std::vector<FatbinRange> toolkit_fatbins;
  /// Set for a test that has a `runner` or is a shard.
  std::optional<ShardFacts> shard;
  /// The most memory that the script used at once, and the CPU time of all its processes. Both are empty if
  /// the script did not run, or if the worker is too old to measure them.
  std::optional<std::int64_t> peak_memory_bytes;
  std::optional<Duration> cpu_time;
};

/// The report that a worker sends when an attempt ends.
struct AttemptResult : Status, AttemptFacts {
  /// A build's artifacts, or a test's outputs.
  std::vector<Artifact> artifacts;
  std::optional<AuditReport> audit;
  /// The hash of the build's kernel inventory, which the worker has uploaded; see stored_inventory.hpp.
  std::optional<Digest> inventory;
  /// The test's cases, with the failures first. A very long list is truncated, but AttemptFacts::tests counts
  /// every case.
  std::vector<TestCase> cases;
  /// The launched kernels, starting with the most often launched.
  std::vector<LaunchedKernel> kernels;
  /// The attempt's GPUs that failed their health probe.
  std::vector<Quarantine> quarantined;
  /// The build's cache key. If the build passed, later builds with the same key may reuse its artifacts.
  std::optional<Digest> build_key;
  /// True if the attempt ran out of disk space on the worker. The server then gives the worker no jobs until
  /// a Claim reports that it has space again.
  bool disk_full = false;
};

/// A worker's lookup in the server's build cache.
struct BuildQuery {
  /// A hash of everything that the build depends on.
  Digest key;
};

/// A build that passed earlier and is in the cache. AttemptFacts::reused_from names the job that ran it.
struct EarlierBuild : AttemptFacts {
  std::vector<Artifact> artifacts;
};

/// The server's response to a BuildQuery. If both members are empty, the worker must run the build itself.
struct BuildOffer {
  std::optional<EarlierBuild> reuse;
  /// Another job that is running the same build now. The worker should wait and query again.
  std::optional<JobId> wait_for;
};

}  // namespace gpumatrix

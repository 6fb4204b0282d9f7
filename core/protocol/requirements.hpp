#pragma once

#include <span>

#include "core/protocol/worker_messages.hpp"

namespace gpumatrix {

/// What a job requires of a worker. The scheduler uses it to choose a worker, and the worker uses it to
/// choose a toolkit and a compiler.
struct Requirements {
  JobKind kind = JobKind::build;
  Platform platform = Platform::x86_64;
  /// The toolkit's major and minor version. A cell requires a toolkit only if its test names one, and a build
  /// unless it has `cuda: none`.
  std::optional<CudaVersion> cuda;
  std::optional<Compiler> compiler;
  bool nvprune = false;
  /// True if the job prunes artifacts. A worker without the feature `prune` needs nvprune for that.
  bool prunes_artifacts = false;
  /// True if the worker must be able to link for `platform`. That rules out a cross compiler whose toolkit
  /// lacks the libraries for that platform.
  bool link = false;
  /// True if the build machine must have a GPU, because the entry has `archs: native`.
  bool builder_gpu = false;
  /// True if the job runs in a container. The container image then provides the toolkit and the compiler.
  bool container = false;
  Strings secrets;
  Strings features;
  /// The GPUs that a cell runs on.
  GpuSelector gpus;
  Strings labels;
  /// The packages that the toolkit must have.
  Strings packages;
  Resources resources;
  /// True if the worker must have compute-sanitizer.
  bool sanitizer = false;
  /// How many jobs may use the job's GPUs at once. They must all have the same `share_group`.
  int share = 1;
  std::string share_group;
  /// True if the worker must isolate the job, which is untrusted.
  bool isolation = false;
  /// The job's project. The scheduler sets it only if a requirement depends on it, so that the jobs of
  /// different projects can otherwise share a subqueue.
  std::string project;
  /// If set, the job's project may use only the GPUs that one of these selectors matches.
  std::optional<std::vector<GpuSelector>> allowed_gpus;
  /// The most GPUs that the job's project may hold at once, or 0 for no limit.
  int max_project_gpus = 0;

  /// True if the job takes GPUs. Every other job takes one of the worker's slots.
  [[nodiscard]] bool uses_gpus() const { return kind == JobKind::cell && !gpus.is_none(); }
  /// True if the GPU is of the kind that the job asks for, and the job's project may use it.
  [[nodiscard]] bool accepts(const Gpu& gpu) const;
  bool operator==(const Requirements&) const = default;
};

Requirements requirements_of(const JobSpec& spec);
/// Returns the requirements of `assignment.spec`, with the assignment's project, and with `link` if the
/// server requires it with `must_link`.
Requirements requirements_of(const Assignment& assignment);
/// Returns the name of the jobs that may share a GPU with this one: those of its project, or only those of
/// its run if that is untrusted.
std::string share_group_of(const JobSpec& spec, const std::string& project, RunId run);
/// Returns true if the job prunes any of the toolkit's libraries.
bool prunes_libraries(const JobSpec& spec);

/// A requirement that a worker does not meet. Requirements are checked in this order, so a worker that fails
/// a later one is closer to being able to run the job.
enum class UnmetRequirement : std::uint8_t {
  slots,
  gpu,
  /// The worker has the GPUs, but the settings of the job's project rule them out.
  allowed_gpu,
  platform,
  container,
  toolkit,
  compiler,
  libraries,
  nvprune,
  packages,
  builder_gpu,
  secrets,
  features,
  isolation,
  sanitizer,
  labels,
  cpus,
  memory,
  health,
  disk,
  /// The worker is draining. Only the scheduler reports this, because WorkerInfo does not record it.
  draining,
};

/// Compares two results of find_unmet_requirement(). Returns true if the worker with `left` is closer to
/// being able to run the job than the worker with `right`. nullopt means that every requirement is met.
bool is_closer(std::optional<UnmetRequirement> left, std::optional<UnmetRequirement> right);

bool is_quarantined(const Gpu& gpu, const WorkerInfo& worker);

/// Returns the first requirement that the worker does not meet, or nothing if it can run the job. It does not
/// matter whether the worker is busy.
std::optional<UnmetRequirement> find_unmet_requirement(const Requirements& requirements,
                                                       const WorkerInfo& worker);

/// Explains why a job is waiting, as in "no worker has CUDA 11.2". `closest` are the workers for which
/// `unmet` is the first unmet requirement. Labels and packages that one of them has are left out of the
/// message.
std::string describe_unmet_requirement(const Requirements& requirements, UnmetRequirement unmet,
                                       const std::vector<const WorkerInfo*>& closest = {});

/// The tools for a job: an index into a list of toolkits, and one of that toolkit's compilers.
struct ToolChoice {
  std::size_t toolkit = 0;
  /// Null for a test that requires no compiler.
  const HostCompiler* compiler = nullptr;
};

/// Returns the first toolkit and compiler that meet the requirements.
std::optional<ToolChoice> choose_tools(const Requirements& requirements,
                                       std::span<const ToolkitInfo> toolkits);

/// Returns the toolkit's compilers among which a job with this `compiler` key chooses.
const std::vector<HostCompiler>& candidate_compilers(const ToolkitInfo& toolkit,
                                                     const std::optional<Compiler>& compiler);

/// Returns the first of `compilers` that matches `wanted`, or null if there is none.
const HostCompiler* find_compiler(const Compiler& wanted, const std::vector<HostCompiler>& compilers);

}  // namespace gpumatrix

#include "worker/steps/job_environment.hpp"

#include "core/cuda/arch_flags.hpp"
#include "core/process/environment.hpp"
#include "core/text/glob.hpp"
#include "worker/suite/runner_folder.hpp"

namespace gpumatrix::worker {
namespace {

void add_all(Environment& environment, const Environment& variables) {
  for (const auto& [name, value] : variables) {
    environment[name] = value;
  }
}

void append_flags(std::string& flags, const std::string& more) {
  if (!flags.empty()) {
    flags += ' ';
  }
  flags += more;
}

/// Sets the variables from which the common build systems read the archs to build.
void add_archs(Environment& environment, const Targets& targets, bool uses_meson) {
  const std::string gencode = join(gencode_flags(targets), " ");
  const auto cmake = cmake_archs(targets);
  environment["NVCC_GENCODE"] = gencode;
  environment["TORCH_CUDA_ARCH_LIST"] = torch_archs(targets);
  environment["CUDAARCHS"] = cmake.value_or("OFF");
  if (!cmake) {
    append_flags(environment["CUDAFLAGS"], gencode);
  }
  // Set CUFLAGS only for Meson, because it would override a Makefile's `CUFLAGS ?=` default.
  if (uses_meson) {
    append_flags(environment["CUFLAGS"], gencode);
  }
}

/// Sets the variable with the archs for an entry whose compiler takes other flags than nvcc.
void add_compiler_archs(Environment& environment, const Targets& targets, const Compiler& compiler) {
  if (compiler.family == Compiler::Family::clang_cuda) {
    environment["CLANG_CUDA_ARCHS"] = join(clang_arch_flags(targets), " ");
  } else if (compiler.family == Compiler::Family::nvhpc) {
    environment["NVHPC_GPU_ARCHS"] = nvhpc_gpu_flag(targets);
  }
}

void add_identity(Environment& environment, const JobSetup& setup) {
  if (!setup.user.empty()) {
    environment["USER"] = setup.user;
    environment["LOGNAME"] = setup.user;
  }
  // A container's user is often missing from /etc/passwd, and PyTorch then crashes unless USER is set.
  if (!environment.contains("USER")) {
    environment["USER"] = setup.fallback_user;
  }
  if (setup.has_own_home) {
    environment["HOME"] = setup.job_folder / "home";
  }
}

/// Sets the defaults, which the entry's `env` can override.
void add_defaults(Environment& environment, const JobSetup& setup) {
  const fs::path scratch = setup.job_folder / "tmp";
  environment["CI"] = "true";
  // Without SHELL, bash looks up the user's login shell, which takes time and is often nologin.
  environment["SHELL"] = "/bin/bash";
  environment["CTEST_NO_TESTS_ACTION"] = "error";
  environment["TMPDIR"] = scratch;
  // Give each job an empty JIT cache. In a shared cache, code that an earlier job compiled could hide the
  // fact that this driver cannot compile the same PTX.
  environment["CUDA_CACHE_PATH"] = scratch / "jit-cache";
  if (!setup.mounted_driver.empty()) {
    prepend_folder(environment, "LD_LIBRARY_PATH", setup.mounted_driver);
    prepend_folder(environment, "PATH", setup.mounted_driver);
  }
}

void add_matrix_variables(Environment& environment, const JobSpec& spec) {
  for (const auto& [name, value] : spec.env) {
    // A test's LD_LIBRARY_PATH is prepended to the worker's, which may be the only way to find the driver.
    if (name != "LD_LIBRARY_PATH" || spec.kind == JobKind::build) {
      environment[name] = value;
    } else if (!value.empty()) {
      prepend_folder(environment, name, value);
    }
  }
  for (const Variable& var : spec.vars) {
    environment[var_environment_name(var.name)] = var.value;
  }
}

void add_job_description(Environment& environment, const Assignment& assignment, const ToolkitFacts& facts) {
  const JobSpec& spec = assignment.spec;
  const CudaVersion cuda = spec.cell.cuda.value_or(spec.cuda);
  if (cuda.precision() > 0) {
    environment["GPUMATRIX_CUDA"] = cuda.text();
    environment["GPUMATRIX_CUDA_FAMILY"] = cuda_family(cuda);
    environment["GPUMATRIX_PTX_VERSION"] = (spec.cell.cuda ? toolkit_facts(cuda) : facts).ptx.text();
  }
  environment["GPUMATRIX_PLATFORM"] = name_of(spec.platform);
  add_all(environment, per_job_variables(assignment));
  // A build is assigned no GPUs, so its list is empty. That keeps it off the GPUs that tests are using.
  environment["CUDA_VISIBLE_DEVICES"] = join(assignment.gpus, ",", &Gpu::uuid);
  if (spec.kind == JobKind::cell) {
    environment["GPUMATRIX_POOL"] = spec.cell.pool;
    environment["GPUMATRIX_SHARD"] = std::to_string(spec.cell.shard);
    environment["GPUMATRIX_SHARDS"] = std::to_string(spec.cell.shards);
  }
}

void add_toolkit(Environment& environment, const ToolkitPaths& toolkit) {
  environment["CUDA_HOME"] = toolkit.home;
  environment["CUDA_PATH"] = toolkit.home;
  environment["CUDACXX"] = toolkit.cuda_compiler;
  // CMake's old FindCUDA module would otherwise bypass the toolkit view's nvcc.
  environment["CUDA_NVCC_EXECUTABLE"] = toolkit.home / "bin" / "nvcc";
  prepend_folder(environment, "PATH", toolkit.home / "bin");
  if (!toolkit.wrappers.empty()) {
    prepend_folder(environment, "PATH", toolkit.wrappers);
  }
  if (!toolkit.cxx.empty()) {
    environment["CUDAHOSTCXX"] = toolkit.cxx;
    // Use the same compiler for plain C++ files, so that they target the same platform and C++ library.
    environment.try_emplace("CXX", toolkit.cxx);
  }
  if (!toolkit.cc.empty()) {
    environment.try_emplace("CC", toolkit.cc);
  }
  if (!toolkit.pruned_libraries.empty()) {
    // Make CMake and the linker find the pruned libraries before the originals. CMake searches
    // CMAKE_LIBRARY_PATH before the folders that FindCUDAToolkit gives as hints.
    prepend_folder(environment, "CMAKE_LIBRARY_PATH", toolkit.pruned_libraries);
    prepend_folder(environment, "LIBRARY_PATH", toolkit.pruned_libraries);
  }
  if (!toolkit.cmake_toolchain.empty()) {
    environment.try_emplace("CMAKE_TOOLCHAIN_FILE", toolkit.cmake_toolchain);
  }
  if (!toolkit.shared_libraries.empty()) {
    prepend_folder(environment, "LD_LIBRARY_PATH", toolkit.shared_libraries);
  }
}

/// Adds the folders of the shared libraries among a job's inputs to LD_LIBRARY_PATH. The job cannot rely
/// on the RUNPATH that CMake embedded, which points to a folder on the build machine.
void add_artifact_libraries(Environment& environment, const std::vector<Artifact>& artifacts,
                            const fs::path& source) {
  std::vector<fs::path> folders;
  for (const Artifact& artifact : artifacts) {
    if (const fs::path path = source / artifact.path; glob_matches("lib*.so*", path.filename())) {
      add_unique(folders, path.parent_path());
    }
  }
  for (const fs::path& folder : folders) {
    prepend_folder(environment, "LD_LIBRARY_PATH", folder);
  }
}

}  // namespace

Environment inherited_environment(Strings passed) {
  // Some containers need LD_LIBRARY_PATH to find the driver.
  passed.insert(passed.end(), {"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH"});
  return passed_environment(passed);
}

Environment passed_environment(const Strings& passed) {
  Environment environment = own_environment();
  std::erase_if(environment, [&](const auto& variable) { return !contains(passed, variable.first); });
  return environment;
}

ToolkitFacts entry_toolkit_facts(const JobSpec& spec) {
  return spec.has_toolkit() ? toolkit_facts(spec.cuda) : ToolkitFacts();
}

Environment per_job_variables(const Assignment& assignment) {
  const int cpus = assignment.spec.resources.cpus;
  return {{"GPUMATRIX_ENTRY", assignment.spec.entry},
          {"GPUMATRIX_JOB", std::to_string(assignment.job)},
          {"GPUMATRIX_ATTEMPT", std::to_string(assignment.attempt)},
          {"GPUMATRIX_CPUS", cpus > 0 ? std::to_string(cpus) : ""},
          {"GPUMATRIX_RUN", std::to_string(assignment.run)},
          {"GPUMATRIX_COMMIT", assignment.source.commit},
          {"GPUMATRIX_BRANCH", assignment.branch},
          {"GPUMATRIX_TAG", assignment.tag.value_or("")},
          {"GPUMATRIX_TIERS", lower(join(assignment.tiers, ","))}};
}

Targets job_targets(const JobSpec& spec, const ToolkitFacts& facts, const std::vector<Gpu>& machine_gpus) {
  ArchList list = resolve_archs(spec.archs, facts.archs);
  if (list.mode == ArchList::Mode::native) {
    for (const Gpu& gpu : machine_gpus) {
      add_unique(list.targets, Target::cubin({.capability = gpu.capability}));
    }
  }
  return list.targets;
}

Environment job_environment(const ExecutionRequest& request, const JobSetup& setup) {
  const Assignment& assignment = request.assignment;
  // The order matters: each step can override a variable from an earlier step, or prepend a folder to it.
  Environment environment = setup.inherited;
  add_identity(environment, setup);
  // Add the variables that `--pass-env` names to a container. A job on the host has already inherited them.
  if (!assignment.spec.image.empty()) {
    add_all(environment, request.passed);
  }
  add_defaults(environment, setup);
  add_matrix_variables(environment, assignment.spec);
  if (!setup.targets.empty()) {
    add_archs(environment, setup.targets,
              setup.has_meson_file || assignment.spec.script.run.text().contains("meson"));
    add_compiler_archs(environment, setup.targets, assignment.spec.compiler.value_or(Compiler()));
  }
  add_job_description(environment, assignment, setup.facts);
  if (request.sets_jit_variable) {
    environment["CUDA_FORCE_PTX_JIT"] = "1";
  }
  if (setup.toolkit) {
    add_toolkit(environment, *setup.toolkit);
    if (assignment.spec.compiler.value_or(Compiler()).family == Compiler::Family::nvhpc) {
      environment["NVHPC_CUDA_HOME"] = setup.toolkit->home;
    }
  } else if (!setup.cxx.empty()) {
    environment.try_emplace("CXX", setup.cxx);
    environment.try_emplace("CC", setup.cc);
  }
  add_artifact_libraries(environment, assignment.inputs, setup.job_folder / "source");
  if (const auto& runner = assignment.spec.cell.runner) {
    add_runner_variables(environment, *runner, setup.job_folder);
  }
  add_all(environment, request.secrets);
  if (!setup.driver_folder.empty()) {
    prepend_folder(environment, "LD_LIBRARY_PATH", setup.driver_folder);
  }
  return environment;
}

}  // namespace gpumatrix::worker

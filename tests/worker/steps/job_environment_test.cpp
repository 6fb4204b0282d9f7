#include "worker/steps/job_environment.hpp"

#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace worker;

/// Returns the environment of the matrix's last job.
Environment environment_of(const std::string& matrix, const std::vector<Gpu>& gpus = {},
                           JobSetup setup = {}) {
  const ExecutionRequest request{
      .assignment = {.spec = plan_run(load_valid(matrix), {}).back(), .gpus = gpus}};
  setup.job_folder = "/job";
  setup.facts = toolkit_facts(request.assignment.spec.cuda);
  setup.targets = job_targets(request.assignment.spec, setup.facts, {gpu("a", "8.6")});
  return job_environment(request, setup);
}

TEST(JobEnvironment, DescribesTheEntryToABuild) {
  EXPECT_THAT(environment_of("cuda: 11.2\narchs: 7.0 8.0+PTX\nvars: {c-std: 17}\nenv: {A: b}"),
              testing::IsSupersetOf(Environment{{"CUDAARCHS", "70-real;80"},
                                                {"TORCH_CUDA_ARCH_LIST", "7.0;8.0+PTX"},
                                                {"GPUMATRIX_CUDA", "11.2"},
                                                {"GPUMATRIX_CUDA_FAMILY", "110"},
                                                {"GPUMATRIX_PTX_VERSION", "7.2"},
                                                {"GPUMATRIX_PLATFORM", "x86_64"},
                                                {"CUDA_VISIBLE_DEVICES", ""},
                                                {"MATRIX_C_STD", "17"},
                                                {"A", "b"}}));
}

TEST(JobEnvironment, ArchsThatCmakeCannotExpressArePassedAsFlags) {
  const Environment environment = environment_of("cuda: 12.9\narchs: 100f-real\nenv: {CUDAFLAGS: -O3}");
  EXPECT_EQ(environment.at("CUDAARCHS"), "OFF");
  EXPECT_EQ(environment.at("CUDAFLAGS"), "-O3 -gencode=arch=compute_100f,code=sm_100f");
}

TEST(JobEnvironment, NativeUsesTheBuildersGpusAndProjectSetsNoArchs) {
  EXPECT_EQ(environment_of("cuda: 12.4\narchs: native").at("CUDAARCHS"), "86-real");
  EXPECT_FALSE(environment_of("cuda: 12.4\narchs: project").contains("CUDAARCHS"));
}

TEST(JobEnvironment, ACellSeesOnlyItsGpus) {
  const Environment environment =
      environment_of("cuda: 12.4\narchs: 90\npools: [hopper]\ntest: {run: t, force_jit: true}",
                     {gpu("GPU-1", "9.0"), gpu("GPU-2", "9.0")});
  EXPECT_EQ(environment.at("CUDA_VISIBLE_DEVICES"), "GPU-1,GPU-2");
  EXPECT_FALSE(environment.contains("CUDA_FORCE_PTX_JIT"));
}

TEST(JobEnvironment, ForcesJitThroughTheVariableOnlyOnRequest) {
  EXPECT_EQ(job_environment({.sets_jit_variable = true}, {}).at("CUDA_FORCE_PTX_JIT"), "1");
}

TEST(JobEnvironment, TestLibraryPathIsPrependedToTheInheritedPath) {
  const std::string matrix = "cuda: 12.4\npools: [hopper]\ntest: {run: t}\nenv: {LD_LIBRARY_PATH: /mine}";
  const auto library_path = [&](const JobSetup& setup) {
    return environment_of(matrix, {gpu("a", "9.0")}, setup).at("LD_LIBRARY_PATH");
  };
  EXPECT_EQ(library_path({.inherited = {{"LD_LIBRARY_PATH", "/driver"}}}), "/mine:/driver");
  EXPECT_EQ(library_path({.inherited = {{"LD_LIBRARY_PATH", "/image"}}, .mounted_driver = "/driver"}),
            "/mine:/driver:/image");
  EXPECT_EQ(library_path({.toolkit = ToolkitPaths{.shared_libraries = "/cuda"}}), "/cuda:/mine");
}

TEST(JobEnvironment, OnlyMesonGetsTheArchsInCuflags) {
  const std::string matrix = "cuda: 12.4\narchs: 9.0\n";
  const std::string flag = "-gencode=arch=compute_90,code=sm_90";
  EXPECT_EQ(environment_of(matrix + "build: {run: meson setup b}").at("CUFLAGS"), flag);
  EXPECT_EQ(environment_of(matrix + "env: {CUFLAGS: -O3}", {}, {.has_meson_file = true}).at("CUFLAGS"),
            "-O3 " + flag);
  EXPECT_FALSE(environment_of(matrix).contains("CUFLAGS"));
}

TEST(JobEnvironment, AJobAlwaysHasAUserName) {
  EXPECT_EQ(environment_of("cuda: 12.4").at("USER"), "gpumatrix");
  EXPECT_EQ(environment_of("cuda: 12.4", {}, {.inherited = {{"USER", "ci"}}}).at("USER"), "ci");
}

}  // namespace
}  // namespace gpumatrix::test

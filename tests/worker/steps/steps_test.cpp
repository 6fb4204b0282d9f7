#include "tests/support/fixtures.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/job_ended.hpp"
#include "worker/steps/job_environment.hpp"
#include "worker/steps/outcome.hpp"
#include "worker/toolkit/compilers.hpp"

namespace gpumatrix::test {
namespace {

using namespace worker;
using testing::ThrowsMessage;

TEST(Artifacts, GlobsTakeFilesFoldersAndLinksWithin) {
  const Folder folder;
  for (const char* path : {"build/a.so.1", "build/b.o", "build/data/x/y.bin", "src/a.so"}) {
    folder.write(path, "");
  }
  fs::create_symlink("a.so.1", folder / "build/a.so");
  EXPECT_THAT(find_artifacts({"./build/*.so*", "build/data/", "**/*.bin"}, folder.path()),
              ElementsAre("build/a.so", "build/a.so.1", "build/data/x/y.bin"));
}

TEST(Artifacts, ALinkedFolderIsTakenOrNamedButNeverDropped) {
  const Folder folder;
  const fs::path source = folder / "source";
  folder.write("source/dist/a.o", "");
  folder.write("source/made/b.o", "");
  folder.write("elsewhere/c.o", "");
  fs::create_directory_symlink("../made", source / "dist/lib");
  fs::create_directory_symlink("..", source / "made/up");
  fs::create_directory_symlink(folder / "elsewhere", source / "dist/out");
  for (const char* glob : {"dist", "dist/**/*.o"}) {
    EXPECT_THAT(find_artifacts({glob}, source), ElementsAre("dist/a.o", "dist/lib/b.o"));
    EXPECT_THAT(warnings_of_search({glob}, source), ElementsAre(HasSubstr("'dist/out'")));
  }
  EXPECT_THAT(find_artifacts({"d*/l*/*.o"}, source), ElementsAre("dist/lib/b.o"));
  EXPECT_THAT(warnings_of_search({"dist/*.o"}, source), IsEmpty());
  EXPECT_THAT([&] { find_artifacts({"dist/out/*.o"}, source); },
              ThrowsMessage<JobEnded>(HasSubstr("leads out")));
}

TEST(Artifacts, AGlobMustMatchAndMayNotLeadOut) {
  const Folder folder;
  folder.write("source/a", "");
  folder.write("secret", "");
  fs::create_symlink("../secret", folder / "source/link");
  EXPECT_THAT([&] { find_artifacts({"a", "*.so"}, folder / "source"); },
              ThrowsMessage<JobEnded>(HasSubstr("'*.so'")));
  EXPECT_THAT([&] { find_artifacts({"l*"}, folder / "source"); },
              ThrowsMessage<JobEnded>(HasSubstr("leads out")));
}

Environment environment_of(const std::string& matrix, const std::vector<Gpu>& gpus = {}) {
  const Assignment assignment{.spec = plan_run(load_valid(matrix), {}).back(), .gpus = gpus};
  const ToolkitFacts facts = toolkit_facts(assignment.spec.cuda);
  return job_environment({}, assignment, facts, job_targets(assignment.spec, facts, {gpu("a", "8.6")}),
                         "/scratch");
}

TEST(JobEnvironment, TellsABuildItsEntry) {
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

TEST(JobEnvironment, ArchsThatCmakeCannotSayGoInAsFlags) {
  const Environment environment = environment_of("cuda: 12.9\narchs: 100f-real\nenv: {CUDAFLAGS: -O3}");
  EXPECT_EQ(environment.at("CUDAARCHS"), "OFF");
  EXPECT_EQ(environment.at("CUDAFLAGS"), "-O3 -gencode=arch=compute_100f,code=sm_100f");
}

TEST(JobEnvironment, NativeIsTheBuildersGpusAndProjectIsNothing) {
  EXPECT_EQ(environment_of("cuda: 12.4\narchs: native").at("CUDAARCHS"), "86-real");
  EXPECT_FALSE(environment_of("cuda: 12.4\narchs: project").contains("CUDAARCHS"));
}

TEST(JobEnvironment, ACellSeesOnlyItsGpus) {
  const Environment environment =
      environment_of("cuda: 12.4\narchs: 90\npools: [hopper]\ntest: {run: t, force_jit: true}",
                     {gpu("GPU-1", "9.0"), gpu("GPU-2", "9.0")});
  EXPECT_EQ(environment.at("CUDA_VISIBLE_DEVICES"), "GPU-1,GPU-2");
  EXPECT_EQ(environment.at("CUDA_FORCE_PTX_JIT"), "1");
}

TEST(Outcome, OnlyExitZeroInTimeIsAPass) {
  const auto told = [](const Exit& exit) {
    AttemptResult result;
    record_exit(result, exit, {});
    return name_of(result.state) + " " + result.reason + ": " + result.detail;
  };
  EXPECT_EQ(told({.code = 0}), "passed : ");
  EXPECT_EQ(told({.code = 2}), "failed exit_code: exit code 2");
  EXPECT_EQ(told({.signal = 11}), "failed signal: killed by SIGSEGV (Segmentation fault)");
  EXPECT_EQ(told({.code = 134}), "failed signal: exit code 134: killed by SIGABRT (Aborted)");
  EXPECT_EQ(told({.code = 0, .timed_out = true}), "failed timeout: ran past its time limit of 1h");
}

TEST(Compilers, LimitsComeFromTheToolkitsHeader) {
  const CompilerLimits limits =
      read_compiler_limits("#if __GNUC__ > 13\n#if (__clang_major__ >= 18) || x", {1, 2});
  EXPECT_EQ(limits.newest_gcc, 13);
  EXPECT_EQ(limits.newest_clang, 17);
  EXPECT_EQ(read_compiler_limits("", {1, 2}).newest_clang, 2);
  EXPECT_EQ(c_compiler_beside("/bin/aarch64-linux-gnu-g++-12"), "/bin/aarch64-linux-gnu-gcc-12");
  EXPECT_EQ(c_compiler_beside("/bin/clang++-17"), "/bin/clang-17");
}

TEST(Outcome, AFailureIsHeldAgainstItsPrediction) {
  const auto judged = [](Outcome predicted, const char* output) {
    AttemptResult result{Status{.state = JobState::failed},
                         AttemptFacts{.prediction = TargetReport{.outcome = predicted, .reason = "no PTX"}}};
    judge_cell_output(result, output, {.spec = {.cuda = CudaVersion("12.4")}, .gpus = {gpu("a", "9.0")}}, {});
    return result;
  };
  EXPECT_THAT(judged(Outcome::fails, "NPP status -1000").detail,
              HasSubstr("The audit predicted this: no PTX"));
  EXPECT_TRUE(contradicts_prediction(judged(Outcome::native, "CUDA error 209")));
  EXPECT_FALSE(contradicts_prediction(judged(Outcome::native, "wrong pixel")));
  EXPECT_FALSE(contradicts_prediction(judged(Outcome::partial, "CUDA error 209")));
}

}  // namespace
}  // namespace gpumatrix::test

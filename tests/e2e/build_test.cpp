// Tests that build with a real nvcc and inspect the resulting binaries.

#include "core/text/format.hpp"
#include "tests/support/program.hpp"
#include "worker/toolkit/search.hpp"

namespace gpumatrix::test {
namespace {

/// Runs local builds of a project that has one kernel, and saves their artifacts in `output`.
class BuildTest : public testing::Test {
protected:
  BuildTest() {
    project.write("kernel.cu",
                  "__global__ void fill(int* out) { *out = 1; }\nint main() { fill<<<1, 1>>>(nullptr); }\n");
  }

  /// Runs a matrix of the test toolkit and the YAML in `keys`. `source` defaults to the project folder.
  Outcome build(const std::string& keys, const fs::path& source = {}) {
    project.write("gpumatrix.yaml", formatted("cuda: {}\n{}\n", test_release(), keys));
    return gpumatrix(
        Strings{"run", "--json", "-o", output.path(), "--source", source.empty() ? project.path() : source} +
            toolkit_flags(),
        project.path(), {{"TMPDIR", output.path()}});
  }

  [[nodiscard]] fs::path artifact(const std::string& path, const std::string& platform = "x86_64") const {
    return output / formatted("{}-{}/{}", test_release(), platform, path);
  }

  /// Returns the sorted archs of the cubins in `binary`, according to NVIDIA's cuobjdump.
  static Strings cubins_in(const fs::path& binary) {
    Strings archs;
    for (const std::string& word :
         split(run_command({toolkit().root / "bin/cuobjdump", "-lelf", binary}).out, ". \n")) {
      if (word.starts_with("sm_")) {
        add_unique(archs, word);
      }
    }
    std::ranges::sort(archs);
    return archs;
  }

  /// Returns the attempt of the run's first job.
  static Json attempt(const Outcome& outcome) { return outcome.json().at("jobs").at(0).at("attempt"); }

  static worker::Toolkit toolkit() {
    return worker::find_toolkits({.folders = {test_toolkit()}, .usual_places = false}).at(0);
  }

  Folder project;
  Folder output;
};

TEST_F(BuildTest, UnmodifiedCmakeProjectBuildsWithTheEntrysToolkitAndArchs) {
  const Outcome outcome =
      build("archs: 7.5 9.0\nbuild: {run: cmake -B b && cmake --build b, artifacts: [b/selftest]}",
            source_path("examples/blur"));
  ASSERT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(cubins_in(artifact("b/selftest")), ElementsAre("sm_75", "sm_90"));
  EXPECT_THAT(attempt(outcome).at("nvcc").get<std::string>(), testing::StartsWith(test_release() + "."));
}

TEST_F(BuildTest, EveryWayToFindNvccUsesTheEntrysToolkitAndCompiler) {
  const Outcome outcome = build(R"(
archs: sm_86
build:
  artifacts: [kernel]
  run: |
    for nvcc in nvcc "$CUDACXX" "$CUDA_HOME/bin/nvcc"; do
      "$nvcc" --version | grep "release $GPUMATRIX_CUDA,"
      "$nvcc" --dryrun -c kernel.cu 2>&1 | tr -d '"' | grep -F "$CUDAHOSTCXX"
    done
    test -e "$CUDA_HOME/include/cuda_runtime.h" -a -e "$CUDA_HOME/lib64/libcudart_static.a"
    nvcc $NVCC_GENCODE kernel.cu -o kernel)");
  ASSERT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(cubins_in(artifact("kernel")), ElementsAre("sm_86"));
}

TEST_F(BuildTest, ResultReportsOnlyTheCompilersThatTheBuildUsed) {
  const Json jobs = build(R"(
matrix:
  - {name: none, build: {run: 'true'}}
  - {name: own, build: {run: nvcc -ccbin mpicxx --version}}
  - {name: named, compiler: gcc, build: {run: nvcc --compiler-bindir=/absent/g++ -c kernel.cu}})")
                        .json()
                        .at("jobs");
  EXPECT_EQ(jobs.at(0).at("attempt").at("nvcc"), "");
  EXPECT_THAT(jobs.at(0).at("attempt").at("warnings").dump(), HasSubstr("never ran the entry's nvcc"));
  EXPECT_EQ(jobs.at(1).at("attempt").at("host_compiler"), "mpicxx");
  EXPECT_EQ(jobs.at(2).at("state"), "passed");
  EXPECT_THAT(jobs.at(2).at("attempt").at("host_compiler").get<std::string>(), testing::StartsWith("gcc-"));
}

TEST_F(BuildTest, ACompileErrorFailsTheBuildAndItsCellsDoNotRun) {
  project.write("kernel.cu", "__global__ void broken() { undeclared(); }");
  const Outcome outcome = build("build: {run: nvcc -c kernel.cu}\npools: [hopper]\ntest: {run: 'true'}");
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(job_states(outcome.json()).at(0), "build failed exit_code");
  EXPECT_THAT(output.read(formatted("1-{}-x86_64_build.log", test_release())), HasSubstr("undeclared"));
}

TEST_F(BuildTest, ArtifactsArePrunedByTheLastMatchingRule) {
  const Outcome outcome = build(R"(
archs: 8.0 9.0
supports: {gpus: [hopper]}
prune:
  - {artifacts: ["*.o"], keep: [sm_90]}
  - {artifacts: [whole.o], keep: all}
build: {run: nvcc $NVCC_GENCODE -c kernel.cu -o cut.o && cp cut.o whole.o, artifacts: ["*.o"]})");
  ASSERT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(cubins_in(artifact("cut.o")), ElementsAre("sm_90"));
  EXPECT_THAT(cubins_in(artifact("whole.o")), ElementsAre("sm_80", "sm_90"));
}

TEST_F(BuildTest, LinkedArtifactsAndFoldersArePrunedAndLinksShareTheResult) {
  const Outcome outcome = build(R"(
archs: 7.5 8.0 9.0
supports: {gpus: [hopper], driver: 570}
prune: [{artifacts: [out], keep: auto, recompress: true}]
build:
  run: |
    mkdir out && echo text >out/readme
    nvcc $NVCC_GENCODE kernel.cu -o out/program
    nvcc $NVCC_GENCODE -shared -Xcompiler -fPIC kernel.cu -o out/libk.so.1 && ln -s libk.so.1 out/libk.so
  artifacts: [out])");
  ASSERT_EQ(outcome.code, 0) << outcome;
  for (const char* path : {"out/program", "out/libk.so", "out/libk.so.1"}) {
    EXPECT_THAT(cubins_in(artifact(path)), ElementsAre("sm_90")) << path;
  }
  EXPECT_TRUE(is_executable(artifact("out/program")));
  EXPECT_THAT(attempt(outcome).at("pruned"), SizeIs(2));
  EXPECT_THAT(attempt(outcome).at("links"), SizeIs(1));
  EXPECT_THAT(attempt(outcome).at("warnings"), IsEmpty());
}

TEST_F(BuildTest, APruningRuleThatCannotApplyFailsTheBuild) {
  const Outcome outcome = build(R"(
build: {run: nvcc kernel.cu -o kernel, artifacts: [kernel]}
matrix:
  - {name: absent, prune: [{libraries: [libabsent_static.a], keep: [sm_90]}]}
  - {name: misnamed, prune: [{artifacts: [kernels], keep: [sm_90]}]}
  - {name: zstd, archs: 9.0, supports: {gpus: [hopper], driver: 535},
     build: {run: nvcc $NVCC_GENCODE kernel.cu -o kernel}, prune: [{artifacts: [kernel], keep: auto, recompress: true}]})");
  EXPECT_THAT(job_states(outcome.json()), Each("build failed prune"));
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("matches no library of the toolkit"),
                    HasSubstr("matches none of the build's artifacts"), HasSubstr("zstd needs driver")));
}

/// Builds that prune the toolkit's real cuRAND library. They are skipped if the toolkit lacks it.
class CurandTest : public BuildTest {
protected:
  void SetUp() override {
    if (!fs::exists(library)) {
      GTEST_SKIP() << "the test toolkit has no libcurand_static.a";
    }
  }

  const fs::path library = toolkit().native.libraries / "libcurand_static.a";
  const std::string rule = "archs: 9.0\nprune: [{libraries: ['libcurand*.a'], keep: [sm_90]}]\n";
};

TEST_F(CurandTest, CmakeAndNvccBothLinkThePrunedCopyAndTheToolkitIsUnchanged) {
  const Digest before = Digest::of_file(library);
  const Outcome outcome = build(rule + R"(
build:
  run: cmake -B b && cmake --build b && nvcc $NVCC_GENCODE selftest.cu -lcurand_static -lculibos -o direct
  artifacts: [b/selftest, direct])",
                                source_path("examples/random"));
  ASSERT_EQ(outcome.code, 0) << outcome;
  const Json pruned = attempt(outcome).at("pruned").at(0);
  EXPECT_EQ(pruned.at("size_before"), fs::file_size(library));
  EXPECT_LT(pruned.at("size_after"), fs::file_size(library) * 2 / 3);
  EXPECT_THAT(cubins_in(artifact("b/selftest")), ElementsAre("sm_90"));
  EXPECT_THAT(cubins_in(artifact("direct")), ElementsAre("sm_90"));
  EXPECT_LT(fs::file_size(artifact("b/selftest")), pruned.at("size_after"));
  EXPECT_LT(fs::file_size(artifact("direct")), pruned.at("size_after"));
  EXPECT_EQ(attempt(outcome).at("warnings").size(), 0U);
  EXPECT_EQ(Digest::of_file(library), before);
}

TEST_F(CurandTest, ForcedJitRemovesTheCubinsOfTheProjectButNotOfALinkedToolkitLibrary) {
  project.write("gpumatrix.yaml", formatted(R"(
cuda: {}
archs: 8.0 9.0+PTX
pools: [hopper]
prune: [{{artifacts: [program], keep: [sm_90, compute_90]}}]
build: {{run: nvcc $NVCC_GENCODE selftest.cu -lcurand_static -lculibos -o program, artifacts: [program]}}
test: {{run: 'test -z "$CUDA_FORCE_PTX_JIT" && cp program seen', outputs: [seen], force_jit: true, launches: false}})",
                                            test_release()));
  const Outcome outcome =
      gpumatrix(Strings{"run", "--json", "-o", output.path(), "--source", source_path("examples/random")} +
                    toolkit_flags(),
                project.path(), with_gpus("NVIDIA H100/90/85"));
  ASSERT_EQ(outcome.code, 0) << outcome;
  std::set<std::ptrdiff_t> cubin_counts;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(output.path())) {
    if (entry.path().filename() == "seen") {
      cubin_counts.insert(std::ranges::count(
          run_command({toolkit().root / "bin/cuobjdump", "-lelf", entry.path()}).out, '\n'));
    }
  }
  ASSERT_THAT(cubin_counts, SizeIs(2));
  EXPECT_EQ(*cubin_counts.begin() + 1, *cubin_counts.rbegin());
  EXPECT_GT(*cubin_counts.begin(), 5);
}

TEST_F(CurandTest, BuildThatIgnoresThePrunedCopyGetsAWarning) {
  EXPECT_THAT(attempt(build(rule + "build: {run: 'true'}")).at("warnings").dump(),
              HasSubstr("read none of the pruned libraries"));
}

/// Builds for SBSA with a toolkit that can cross-compile for that platform, but cannot link for it.
class CrossTest : public BuildTest {
protected:
  void SetUp() override {
    const auto compilers = toolkit().info.compilers;
    const auto cross = std::ranges::find(compilers, Platform::sbsa, &HostCompiler::platform);
    if (cross == compilers.end() || cross->links) {
      GTEST_SKIP()
          << "this needs an aarch64 cross compiler that the test toolkit accepts, and no SBSA libraries";
    }
  }
};

TEST_F(CrossTest, SbsaEntryIsCrossCompiledButNotTestedOnAnX86Machine) {
  const Outcome outcome = build(
      "platform: sbsa\narchs: 9.0\npools: [hopper]\ntest: {run: 'true'}\nbuild: {run: nvcc $NVCC_GENCODE -c "
      "kernel.cu, artifacts: [kernel.o]}");
  EXPECT_THAT(job_states(outcome.json()), ElementsAre("build passed", "hopper not_run no_worker"));
  constexpr std::size_t elf_machine_offset = 18;
  constexpr char elf_machine_aarch64 = '\xB7';
  EXPECT_EQ(output.read(artifact("kernel.o", "sbsa")).at(elf_machine_offset), elf_machine_aarch64);
}

TEST_F(CrossTest, BuildThatNeedsMissingSbsaLibrariesIsNotRunInsteadOfFailed) {
  const Outcome outcome = build("platform: sbsa\nbuild: {run: nvcc kernel.cu}");
  EXPECT_THAT(job_states(outcome.json()), ElementsAre("build not_run no_worker"));
  EXPECT_THAT(outcome.out, HasSubstr("libraries that are needed to link for sbsa"));
}

/// Returns the images that nvcc would put into a fatbin for `flag`, according to `nvcc --dryrun`.
Strings images_for(const worker::Toolkit& toolkit, const std::string& flag, const Folder& folder) {
  Strings images;
  const Outcome dry_run = run_command(
      {toolkit.nvcc, "-ccbin", toolkit.info.compilers.at(0).path, flag, "--dryrun", "-c", "kernel.cu"},
      folder.path());
  for (const std::string& word : split(dry_run.err, " \"\n")) {
    if (const Strings parts = split(word, "=,"); parts.size() > 4 && parts[0] == "--image3") {
      images.push_back((parts[2] == "ptx" ? "compute_" : "sm_") + parts[4]);
    }
  }
  return images;
}

TEST_F(BuildTest, ToolkitFactsMatchEveryInstalledToolkit) {
  for (const worker::Toolkit& found : worker::find_toolkits({.folders = {test_toolkit()}})) {
    const ToolkitFacts table = toolkit_facts(release_of(found.info.version));
    if (!table.known || found.info.compilers.empty() || table.release.older_than(CudaVersion("11.5"))) {
      continue;
    }
    SCOPED_TRACE(found.nvcc);
    EXPECT_EQ(found.facts.compilers.newest_gcc, table.compilers.newest_gcc);
    for (const std::string flag : {"-arch=all", "-arch=all-major", "-arch=sm_80"}) {
      EXPECT_THAT(images_for(found, flag, project),
                  testing::UnorderedElementsAreArray(
                      split(format_targets(resolve_archs({.words = flag}, table.archs).targets), " ")));
    }
    run_command({found.nvcc, "-ccbin", found.info.compilers[0].path, "-ptx", "kernel.cu"}, project.path());
    EXPECT_THAT(project.read("kernel.ptx"), HasSubstr(".version " + table.ptx.text()));
  }
}

}  // namespace
}  // namespace gpumatrix::test

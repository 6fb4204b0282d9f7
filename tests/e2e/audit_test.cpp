// Tests the `audit`, `archs` and `prune` commands, and the audit of a build's artifacts during a run.

#include "core/text/format.hpp"
#include "tests/support/farm.hpp"

namespace gpumatrix::test {
namespace {

/// Runs `audit` and `prune` in a folder of sample binaries from tests/corpus.
class AuditTest : public testing::Test {
protected:
  AuditTest() {
    folder.write("pkg/good.o", corpus_file("118-sm90.o"));
    folder.write("pkg/lib/bad.so", corpus_file("118-sm70.o"));
    folder.write("pkg/readme.txt", "text");
    folder.write("vendor.a", corpus_file("118-vendor-unpruned.a"));
  }

  [[nodiscard]] Outcome audit(const Strings& arguments) const {
    return gpumatrix(Strings{"audit"} + arguments, folder.path());
  }

  /// Audits `path` for Hopper, and returns "PATH OUTCOME" for each file in the report.
  [[nodiscard]] Strings outcomes(const std::string& path) const {
    const Json report = audit({path, "--gpu", "hopper", "--json"}).json();
    Strings lines;
    for (const Json& file : report.at("files")) {
      lines.push_back(formatted("{} {}", file.at("path").get<std::string>(),
                                file.at("targets").at(0).at("outcome").get<std::string>()));
    }
    return lines;
  }

  /// Creates the archive `name` with `cmake -E tar`, which supports every format that the tests need.
  void pack(const std::string& name, const std::string& mode, const Strings& rest) const {
    ASSERT_EQ(run_command(Strings{"cmake", "-E", "tar", mode, name} + rest, folder.path()).code, 0);
  }

  [[nodiscard]] Outcome prune(const Strings& flags) const {
    return gpumatrix(
        Strings{"prune", "vendor.a", "-o", "out.a"} + flags, folder.path(),
        {{"CUDA_HOME", fs::exists(test_toolkit() / "usr") ? test_toolkit() / "usr" : test_toolkit()}});
  }

  Folder folder;
};

TEST_F(AuditTest, PrintsTheReportAndExitsOneIfAGpuIsNotSupported) {
  const Outcome passed =
      audit({"vendor.a", "--gpu", "V100", "--gpu", "sm_90", "--future", "--driver", "580", "--json"});
  EXPECT_EQ(passed.code, 0);
  const Json file = passed.json().at("files").at(0);
  EXPECT_EQ(Json({file.at("path"), file.at("fatbins"), file.at("images")}).dump(), R"(["vendor.a",1,4])");
  EXPECT_EQ(
      file.at("targets").at(1),
      Json::parse(
          R"({"gpu": "sm_90", "outcome": "jit", "reason": "the driver compiles compute_75", "minimum_driver": "520"})"));
  EXPECT_EQ(audit({"vendor.a", "--gpu", "maxwell"}).code, 1);
  EXPECT_EQ(audit({"vendor.a", "--gpu", "volta", "--force-jit"}).code, 1);
  const Outcome no_gpu_given = audit({"vendor.a", "--verbose"});
  EXPECT_EQ(no_gpu_given.code, 0);
  EXPECT_THAT(no_gpu_given.out,
              AllOf(testing::ContainsRegex("sm_60 +1 +[0-9.]+ kB"), testing::ContainsRegex("future +JIT")));
}

TEST_F(AuditTest, FailsIfNoFileHasDeviceCode) {
  for (const std::string path : {"pkg/readme.txt", "/bin/sh"}) {
    EXPECT_THAT(outcomes(path), ElementsAre(path + " no_device_code"));
    EXPECT_EQ(audit({path}).code, 1);
  }
  EXPECT_EQ(audit({"/bin/sh", "pkg/good.o", "--gpu", "hopper"}).code, 0);
}

TEST_F(AuditTest, SearchesFoldersAndEveryPackageFormat) {
  EXPECT_THAT(outcomes("pkg"), ElementsAre("pkg/good.o native", "pkg/lib/bad.so fails"));
  for (const auto& [name, mode, flag] :
       std::vector<std::array<std::string, 3>>{{"a.tar", "cf", "--"},
                                               {"a.tar.gz", "czf", "--"},
                                               {"a.tar.bz2", "cjf", "--"},
                                               {"a.tar.xz", "cJf", "--"},
                                               {"a.tar.zst", "cf", "--zstd"},
                                               {"a.whl", "cf", "--format=zip"}}) {
    pack(name, mode, {flag, "pkg"});
    EXPECT_THAT(outcomes(name),
                UnorderedElementsAre(name + "!pkg/good.o native", name + "!pkg/lib/bad.so fails"));
    folder.write("cut-" + name, folder.read(name).substr(0, folder.read(name).size() / 2));
    const Outcome cut = audit({"cut-" + name, "--gpu", "hopper"});
    EXPECT_EQ(cut.code, 2) << name;
    EXPECT_EQ(cut.out, "");
  }
  pack("a.conda", "cf", {"--format=zip", "a.tar.zst"});
  EXPECT_THAT(outcomes("a.conda"), Contains("a.conda!a.tar.zst!pkg/lib/bad.so fails"));
}

TEST_F(AuditTest, DamagedOrMissingFileGivesAnErrorAndNoReport) {
  folder.write("pkg/cut.o", corpus_file("118-sm90.o").substr(0, 5000));
  folder.write("empty.so", "");
  for (const auto& [path, message] :
       std::map<std::string, std::string>{{"pkg", "pkg/cut.o: the file is truncated"},
                                          {"empty.so", "empty.so: the file is truncated"},
                                          {"absent", "No such file"}}) {
    const Outcome outcome = audit({path, "--json"});
    EXPECT_EQ(outcome.code, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(AuditTest, DamagedLibraryIsAnErrorEvenNextToAValidOne) {
  folder.write("dist/good.o", corpus_file("118-sm90.o"));
  folder.write("dist/libalias.so", "libgood.so.1");
  folder.write("dist/for_macos.so", "\xCF\xFA\xED\xFE" + std::string(100, '\0'));
  EXPECT_EQ(audit({"dist"}).code, 0);
  folder.write("dist/libbad.so.1", std::string(5000, '\0'));
  ASSERT_EQ(run_command({"tar", "czf", "dist.tgz", "dist"}, folder.path()).code, 0);
  for (const char* path : {"dist", "dist.tgz"}) {
    const Outcome outcome = audit({path});
    EXPECT_EQ(outcome.code, 2);
    EXPECT_THAT(outcome.err, HasSubstr("dist/libbad.so.1: the file is truncated or corrupt"));
  }
}

TEST_F(AuditTest, PruneKeepsTheCodeThatTheRequestedGpusNeed) {
  const Outcome outcome = prune({"--gpu", "volta", "--future"});
  ASSERT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("which saves"), HasSubstr("kept sm_70 compute_75")));
  EXPECT_LT(folder.read("out.a").size(), folder.read("vendor.a").size());
  EXPECT_THAT(outcomes("out.a"), ElementsAre("out.a jit"));
}

TEST_F(AuditTest, PruneUsesNvpruneForNvidiasStaticLibrariesAndOnRequest) {
  fs::rename(folder / "vendor.a", folder / "libnppc_static.a");
  const Strings arguments{"prune", "libnppc_static.a", "-o", "out.a", "--gpu", "volta"};
  EXPECT_THAT(gpumatrix(arguments, folder.path(), {{"PATH", "/absent"}, {"CUDA_HOME", ""}}).err,
              HasSubstr("cannot find nvprune"));
  const fs::path home = fs::exists(test_toolkit() / "usr") ? test_toolkit() / "usr" : test_toolkit();
  EXPECT_THAT(gpumatrix(arguments, folder.path(), {{"CUDA_HOME", home}}).out, HasSubstr("kept sm_70;"));
  fs::rename(folder / "libnppc_static.a", folder / "vendor.a");
  EXPECT_THAT(prune({"--gpu", "volta", "--nvprune", "/bin/false"}).err, HasSubstr("/bin/false failed"));
}

TEST_F(AuditTest, VerboseAuditSaysWhatDroppingAnArchWouldCost) {
  folder.write("a.o", corpus_file("118-sm80-sm86-sm89.o"));
  EXPECT_THAT(audit({"a.o", "--gpu", "ada", "--verbose"}).out,
              AllOf(HasSubstr("sm_89: native (sm_86)"), HasSubstr("no audited GPU uses it")));
}

TEST_F(AuditTest, ArchsPrintsOnlyTheListInEachFormat) {
  const Strings archs{"archs", "--cuda", "12.4", "--gpu", "ampere,hopper", "--future"};
  EXPECT_EQ(gpumatrix(archs).out, "80-real;90\n");
  EXPECT_EQ(gpumatrix(archs + Strings{"--format", "torch"}).out, "8.0;9.0+PTX\n");
  EXPECT_EQ(gpumatrix({"archs", "--cuda", "12.4", "--gpu", "ada", "--format", "nvcc"}).out,
            "-gencode=arch=compute_89,code=sm_89\n");
  const Outcome wrong = gpumatrix(archs + Strings{"--format", "bazel"});
  EXPECT_EQ(wrong.code, 2);
  EXPECT_EQ(wrong.out, "");
}

TEST_F(AuditTest, PruneWritesNoOutputIfARequestedGpuWouldLoseSupport) {
  const Outcome outcome = prune({"--gpu", "volta", "--future", "--keep", "sm_70,compute_70"});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("vendor.a: pruning it loses future GPUs"), HasSubstr("Keep compute_75 too")));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator()), 2);
  EXPECT_EQ(prune({}).code, 2);
}

TEST_F(FarmTest, BuildThatFailsItsAuditKeepsItsArtifactsAndItsCellsStillRun) {
  project.write("old.o", corpus_file("118-sm70.o"));
  write_matrix(
      "pools: [hopper]\nbuild: {run: cp old.o built.o, artifacts: [built.o]}\n"
      "test: {run: test -e built.o, launches: false}");
  start_worker({}, with_gpus(one_hopper));
  const Outcome outcome = client({"submit", "--wait"});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(
      outcome.out,
      AllOf(HasSubstr("failed audit #1"), HasSubstr("built.o will not run on Hopper (sm_90)"),
            HasSubstr("passed sm_90, predicted fails #2"), HasSubstr("disagreement: the test passed")));
  EXPECT_THAT(job_states(run_json()), ElementsAre("build failed audit", "hopper passed"));
  EXPECT_EQ(Json::parse(call("GET", "jobs/2/audit").body).at("files").at(0).at("targets").at(0).at("outcome"),
            "fails");

  EXPECT_EQ(client({"retry", "1", "--wait"}).code, 1);
  EXPECT_EQ(Json::parse(call("GET", "jobs/2").body).at("attempts").size(), 2U);
}

}  // namespace
}  // namespace gpumatrix::test

// Tests the build cache and ccache: identical builds run once, and different builds are never confused.

#include "core/files/paths.hpp"
#include "core/process/environment.hpp"
#include "core/text/format.hpp"
#include "tests/support/farm.hpp"

namespace gpumatrix::test {
namespace {

/// A build that appends one byte to $SHARED/builds each time it runs, and fails if $SHARED/broken exists.
const char* const counted_build = R"(
archs: 9.0
build:
  run: echo >>$SHARED/builds; test ! -e $SHARED/broken; cp kernel.o out.o
  artifacts: [out.o])";

/// A farm that counts how often the script of `counted_build` really runs.
class CacheTest : public FarmTest {
protected:
  CacheTest() {
    project.write("kernel.o", corpus_file("118-sm90.o"));
    shared.write("builds", "");
  }

  /// Submits a matrix and waits for the run. The matrix file is kept outside the source folder, so that
  /// changing the matrix does not change the source's hash.
  [[nodiscard]] Outcome submit(const std::string& keys, const Strings& flags = {}) const {
    shared.write("matrix.yaml", formatted("cuda: {}\nenv: {{SHARED: {}}}\n{}\n", test_release(),
                                          shared.path().string(), keys));
    return client(Strings{"submit", shared / "matrix.yaml", "--source", project.path(), "--wait", "--json"} +
                  flags);
  }

  [[nodiscard]] std::size_t build_count() const { return shared.read("builds").size(); }

  /// Submits a run that must pass. Returns true if the build's script ran, and false if a build was reused.
  [[nodiscard]] bool rebuilds(const std::string& keys, const Strings& flags = {}) const {
    const std::size_t before = build_count();
    const Outcome run = submit(keys, flags);
    EXPECT_EQ(run.code, 0) << run;
    EXPECT_EQ(run.json().at("jobs").at(0).at("attempt").at("reused_from").is_null(), build_count() > before);
    return build_count() > before;
  }
};

TEST_F(CacheTest, IdenticalBuildsRunOnceButTheirTestsRunEveryTime) {
  start_worker({"--slots", "3"}, with_gpus(one_hopper));
  const std::string matrix = std::string(counted_build) + R"(
pools: [hopper]
test: {run: cmp kernel.o out.o; echo >>$SHARED/tests}
matrix: [{name: a}, {name: b}, {name: c}])";
  EXPECT_EQ(submit(matrix).code, 0);
  EXPECT_EQ(build_count(), 1U);

  // Restart the server, and use a new worker that has no local cache.
  workers.clear();
  start_server();
  start_worker({"--cache-size", "0"}, with_gpus(one_hopper));
  const Json again = submit(matrix).json();
  EXPECT_EQ(again.at("verdict"), "passed");
  EXPECT_EQ(build_count(), 1U);
  EXPECT_EQ(shared.read("tests").size(), 6U);
  const Json& attempt = again.at("jobs").at(0).at("attempt");
  EXPECT_TRUE(attempt.at("audited"));
  EXPECT_TRUE(get(formatted("jobs/{}", attempt.at("reused_from").get<int>()))
                  .at("attempt")
                  .at("reused_from")
                  .is_null());
  EXPECT_THAT(client({"status", "2"}).out, HasSubstr("passed, reused"));
  EXPECT_THAT(client({"logs", "7"}).out, HasSubstr("its artifacts are reused"));
}

TEST_F(CacheTest, ChangingAnyBuildInputMissesTheCache) {
  const Strings flags{"--pass-env", "PASSED", "--secret", "KEY"};
  start_worker(flags, {{"PASSED", "1"}, {"KEY", "first"}});
  const std::string base = counted_build;
  EXPECT_TRUE(rebuilds(base));
  EXPECT_FALSE(rebuilds(base + "\nname: other\nallow_failure: true\nmax_size: 1G"));
  for (const char* change :
       {"\n  timeout: 1m", "\nvars: {a: 1}", "\ncompress: none", "\ncompiler: gcc", "\nsecrets: [KEY]",
        "\nproject: other", "\nmatrix: [{archs: 9.0+PTX}]", "\nmatrix: [{env: {A: b}}]",
        "\nprune: [{artifacts: out.o, keep: all}]", "\nmatrix: [{build: {artifacts: [kernel.o]}}]",
        "\nmatrix: [{build: {run: 'echo >>$SHARED/builds; cp kernel.o out.o'}}]"}) {
    const std::size_t before = build_count();
    std::ignore = submit(base + change);
    EXPECT_EQ(build_count(), before + 1) << change;
  }
  project.write("unused.h", "");
  EXPECT_TRUE(rebuilds(base));
  EXPECT_TRUE(rebuilds(base + "\nsecrets: [KEY]"));

  workers.clear();
  start_worker(flags, {{"PASSED", "1"}, {"KEY", "second"}});
  EXPECT_FALSE(rebuilds(base));
  EXPECT_TRUE(rebuilds(base + "\nsecrets: [KEY]"));
  workers.clear();
  start_worker(flags, {{"PASSED", "2"}, {"KEY", "second"}});
  EXPECT_TRUE(rebuilds(base));
}

TEST_F(CacheTest, UpgradingTheCompilerOfARunningWorkerMissesTheCache) {
  const Folder tools;
  // The toolkit may not accept the default g++.
  start_worker();
  const std::string real_compiler =
      get("workers").at("items").at(0).at("toolkits").at(0).at("compilers").at(0).at("path");
  workers.clear();
  start_server();
  const std::string script = formatted("#!/bin/sh\nexec {} \"$@\"\n", real_compiler);
  tools.write("g++", script);
  make_executable(tools / "g++");
  start_worker({}, {{"PATH", tools.path().string() + ":" + own_variable("PATH")}});
  EXPECT_TRUE(rebuilds(counted_build));
  EXPECT_FALSE(rebuilds(counted_build));
  tools.write("g++", script + "# patched\n");
  EXPECT_TRUE(rebuilds(counted_build));
  // If the compiler's version changes, the job must error, because the worker would report the old version.
  tools.write("g++", formatted("#!/bin/sh\nexec {} -U__GNUC__ -D__GNUC__=9 \"$@\"\n", real_compiler));
  const Json job = submit(counted_build).json().at("jobs").at(0);
  EXPECT_EQ(job.at("state"), "errored");
  EXPECT_THAT(job.at("detail").get<std::string>(),
              AllOf(HasSubstr("is now 9."), HasSubstr("restart the worker")));
}

TEST_F(CacheTest, BuildThatUsesItsEntryIdIsNotSharedBetweenEntries) {
  start_worker();
  project.write("deep/Makefile", std::string(chunk_bytes - 5, '#') + "$(GPUMATRIX_ENTRY)");
  const std::string matrix = std::string(counted_build) + "\nmatrix: [{name: a}, {name: b}]";
  EXPECT_EQ(submit(matrix).code, 0);
  EXPECT_EQ(submit(matrix).code, 0);
  EXPECT_EQ(build_count(), 2U);
}

TEST_F(CacheTest, ReusedBuildIsAuditedAgainstTheCurrentPromise) {
  start_worker();
  EXPECT_TRUE(
      rebuilds(std::string(counted_build) + "\nsupports: {gpus: [hopper]}\nmatrix: [{archs: project}]"));
  const Outcome wider =
      submit(std::string(counted_build) + "\nsupports: {gpus: [ampere+]}\nmatrix: [{archs: project}]");
  EXPECT_THAT(job_states(wider.json()), ElementsAre("build failed audit"));
  EXPECT_EQ(build_count(), 1U);
}

TEST_F(CacheTest, SymlinksToOneFileCountOnceTowardMaxSizeInAReusedBuild) {
  start_worker();
  const std::string matrix = formatted(
      "max_size: {}B\nbuild: {{run: echo >>$SHARED/builds; ln -s kernel.o link.o, artifacts: ['*.o']}}",
      project.read("kernel.o").size() + 1);
  EXPECT_TRUE(rebuilds(matrix));
  EXPECT_FALSE(rebuilds(matrix));
}

TEST_F(CacheTest, FailuresAreNotCachedAndTheCacheCanBeDisabled) {
  start_worker({"--slots", "2"});
  shared.write("broken", "");
  EXPECT_EQ(submit(std::string(counted_build) + "\nmatrix: [{name: a}, {name: b}]").code, 1);
  EXPECT_EQ(build_count(), 2U);
  fs::remove(shared / "broken");
  EXPECT_TRUE(rebuilds(counted_build));
  EXPECT_TRUE(rebuilds(counted_build, {"--no-cache"}));
  EXPECT_TRUE(rebuilds(std::string(counted_build) + "\ncache: false"));
  EXPECT_TRUE(rebuilds(counted_build));
  // Break the build in a way that the cache key cannot see. A failure with --no-cache must then stop the
  // cached pass from being reused.
  shared.write("broken", "");
  EXPECT_EQ(submit(counted_build).code, 0);
  EXPECT_EQ(submit(counted_build, {"--no-cache"}).code, 1);
  EXPECT_EQ(submit(counted_build).code, 1);
}

TEST_F(CacheTest, LostAndDamagedCachedFilesAreNeverUsed) {
  start_worker({}, with_gpus(one_hopper));
  const std::string matrix =
      std::string(counted_build) + "\npools: [hopper]\ntest: {run: cmp kernel.o out.o}";
  EXPECT_TRUE(rebuilds(matrix));
  const auto cached_files = entries_matching(work / "gpumatrix-files", "*");
  EXPECT_THAT(cached_files, SizeIs(2));
  std::ranges::for_each(cached_files, [](const fs::path& file) { write_file(file, "damaged"); });
  EXPECT_FALSE(rebuilds(matrix));
  const std::string hash = Digest::of(project.read("kernel.o")).text();
  fs::remove(data / "blobs" / hash.substr(0, 2) / hash);
  EXPECT_TRUE(rebuilds(matrix));
}

TEST_F(CacheTest, CcacheCachesNvccAndDetectsChangesToHostAndDeviceHeaders) {
  start_worker();
  project.write("main.cu", R"(#ifndef __CUDA_ARCH__
#include <host.h>
#elif __CUDA_ARCH__ == 800
#include "ampere.h"
#else
#define VALUE 0
#endif
__global__ void fill(int* out) { *out = VALUE; }
int host_value() { return VALUE; }
)");
  project.write("host.h", "#define VALUE 1\n");
  project.write("ampere.h", "#define VALUE 1\n");
  project.write("README", "");
  const auto build_and_hash_object = [&](const std::string& flags = {}) {
    const Json run = submit(formatted("archs: 8.0 9.0\nbuild: {{run: nvcc $NVCC_GENCODE -MD -MF main.d -Ia "
                                      "-I. {} -c main.cu -o main.o, artifacts: [main.o]}}",
                                      flags))
                         .json();
    return get(formatted("jobs/{}/artifacts", run.at("jobs").at(0).at("id").get<int>()))
        .at("items")
        .at(0)
        .at("sha256");
  };
  const auto hits = [&] {
    const std::string stats =
        run_command({"ccache", "--print-stats"}, {}, {{"CCACHE_DIR", work / "gpumatrix-ccache/default"}}).out;
    return split(stats.substr(stats.find("direct_cache_hit")), "\t\n").at(1);
  };
  const Json first = build_and_hash_object();
  project.write("README", "changed");
  EXPECT_EQ(build_and_hash_object(), first);
  EXPECT_EQ(hits(), "1");
  for (const char* header : {"host.h", "ampere.h"}) {
    project.write(header, "#define VALUE 2\n");
    EXPECT_NE(build_and_hash_object(), first);
    EXPECT_EQ(hits(), "1") << header;
  }
  project.write("a/host.h", "#define VALUE 3\n");
  build_and_hash_object();
  for (const char* options : {"-DA=1", "-DA=2"}) {
    project.write("options", options);
    build_and_hash_object("--options-file=options");
  }
  EXPECT_EQ(hits(), "1");
}

TEST_F(CacheTest, AnUntrustedBuildGetsNoCcacheFolder) {
  start_worker();
  if (get("workers").at("items").at(0).at("isolation").empty()) {
    GTEST_SKIP() << "bubblewrap does not work on this machine";
  }
  project.write("main.cu", "");
  write_matrix("build: {run: test -d ../ccache}");
  EXPECT_EQ(client({"submit", "--wait", "--untrusted"}).code, 1);
  EXPECT_EQ(client({"submit", "--wait"}).code, 0);
}

TEST_F(CacheTest, CcacheDetectsAGeneratedHeaderThatShadowsAnother) {
  start_worker();
  project.write("main.cu", "#include <config.h>\n");
  project.write("config.h", "");
  const char* matrix = "build: {run: sh configure; nvcc -MD -MF main.d -Imade -I$TMPDIR -I. -c main.cu}";
  project.write("configure", "");
  EXPECT_EQ(submit(matrix).code, 0);
  for (const char* folder : {"made", "$TMPDIR"}) {
    project.write("configure", formatted("mkdir -p {0}; echo broken >{0}/config.h", folder));
    EXPECT_EQ(submit(matrix).code, 1) << folder;
  }
}

TEST_F(CacheTest, GpuStaysAvailableWhileAJobDownloadsItsInputs) {
  const Folder tools;
  tools.write(
      "git",
      formatted(
          "#!/bin/sh\nwhile test -e {0}/slow; do touch {0}/fetching; sleep 0.05; done\nexec {1} \"$@\"\n",
          shared.path().string(), find_program("git").value().string()));
  make_executable(tools / "git");
  write_matrix("pools: [hopper]\nbuild: {run: touch $SHARED/slow}\ntest: {run: 'true'}");
  commit_project();
  Environment machine = with_gpus(one_hopper);
  machine["PATH"] = tools.path().string() + ":" + own_variable("PATH");
  start_worker({}, machine);
  EXPECT_EQ(client({"submit", "--git", project.path()}).code, 0);
  ASSERT_TRUE(wait_for_file("fetching"));
  EXPECT_EQ(submit(one_cell).code, 0);
  EXPECT_THAT(job_states(run_json()), ElementsAre("build passed", "hopper running"));
  fs::remove(shared / "slow");
  EXPECT_EQ(client({"status", "1", "--wait"}).code, 0);
}

}  // namespace
}  // namespace gpumatrix::test

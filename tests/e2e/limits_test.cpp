// Tests the limits of jobs with this machine's cgroups. tests/system/cgroups.spec.ts repeats them in a
// virtual machine, under each version of cgroups.

#include "core/text/format.hpp"
#include "tests/support/farm.hpp"

namespace gpumatrix::test {
namespace {

/// A command that needs a little more than 200 MB.
constexpr const char* hog = "dd if=/dev/zero of=/dev/null bs=200M count=1";

class LimitsTest : public FarmTest {
protected:
  /// Starts a worker with two slots. Returns false if it cannot enforce every limit.
  bool start_limiting_worker(const Strings& flags = {}) {
    start_worker(Strings{"--slots", "2"} + flags);
    return get("workers").at("items").at(0).at("limits").size() == 3;
  }

  /// Runs one build with these keys, and returns its job.
  [[nodiscard]] Json run_build(const std::string& keys) const {
    project.write("gpumatrix.yaml", formatted("cuda: none\nbuild: {{{}}}\n", keys));
    return client({"submit", "--wait", "--json"}).json().at("jobs").at(0);
  }

  static constexpr const char* no_cgroups = "this user cannot create cgroups; see 'gpumatrix doctor'";
};

TEST_F(LimitsTest, AJobThatExceedsItsMemoryFailsAndItsNeighborLives) {
  if (!start_limiting_worker()) {
    GTEST_SKIP() << no_cgroups;
  }
  project.write("gpumatrix.yaml",
                formatted("cuda: none\nenv: {{SHARED: {}}}{}", shared.path().string(), blocking_build));
  ASSERT_EQ(client({"submit"}).code, 0);
  ASSERT_TRUE(wait_for_file("started"));

  // The job fails even though its script ignores the kill.
  const Json job = run_build(formatted("memory: 100M, run: {} || true", hog));
  EXPECT_EQ(job.at("reason"), "memory") << job;
  EXPECT_EQ(job.at("attempt").at("exit_code"), 0);
  EXPECT_THAT(job.at("detail").get<std::string>(), HasSubstr("exceeded its memory limit of 100.0 MB"));
  EXPECT_NEAR(job.at("attempt").at("peak_memory_bytes").get<double>(), 100e6, 5e6);

  shared.write("go", "");
  EXPECT_TRUE(wait_for_job_states({"build passed"}));
  EXPECT_THAT(gpumatrix({"doctor", "--no-search", "--no-gpu"}).out,
              HasSubstr("memory, cpus and processes, through cgroups"));
}

TEST_F(LimitsTest, AJobWithoutAMemoryKeyGetsTheWorkersDefault) {
  if (!start_limiting_worker({"--job-memory", "100M"})) {
    GTEST_SKIP() << no_cgroups;
  }
  EXPECT_THAT(run_build(formatted("run: {}", hog)).at("detail").get<std::string>(),
              HasSubstr("default memory limit"));
  EXPECT_EQ(run_build(formatted("memory: 400M, run: {}", hog)).at("state"), "passed");
}

TEST_F(LimitsTest, ProcessesAndCpusAreLimited) {
  if (!start_limiting_worker({"--job-processes", "5"})) {
    GTEST_SKIP() << no_cgroups;
  }
  const Json job = run_build("run: sh -c 'for i in 1 2 3 4 5 6; do sleep 60 & done'");
  EXPECT_EQ(job.at("state"), "failed");
  EXPECT_THAT(job.at("detail").get<std::string>(), HasSubstr("the worker allows 5"));

  project.write("quota.sh", R"(path=$(grep -E '[:,]cpu[:,]' /proc/self/cgroup || grep ^0: /proc/self/cgroup)
cat /sys/fs/cgroup/cpu/${path##*:}/cpu.cfs_quota_us || cat /sys/fs/cgroup/${path##*:}/cpu.max)");
  const Json limited = run_build("cpus: 1, run: . quota.sh");
  EXPECT_THAT(client({"logs", limited.at("id").dump()}).out, testing::ContainsRegex("(^|\n)100000( |\n)"));
}

TEST_F(LimitsTest, EveryAttemptRecordsItsPeakMemoryAndCpuTime) {
  start_limiting_worker();
  const Json attempt = run_build(formatted("run: {}", hog)).at("attempt");
  EXPECT_GT(attempt.at("peak_memory_bytes"), 200'000'000);
  EXPECT_LT(attempt.at("peak_memory_bytes"), 400'000'000);
  EXPECT_GT(attempt.at("cpu_time"), 0);
}

}  // namespace
}  // namespace gpumatrix::test

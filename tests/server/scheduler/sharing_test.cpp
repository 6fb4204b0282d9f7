// Tests the scheduling of jobs that share GPUs, of jobs with retries, and of projects with a limit on GPUs.

#include "tests/server/scheduler/scheduler_fixture.hpp"

namespace gpumatrix::test {
namespace {

/// A scheduler with one worker that has the Hopper GPU "a".
class SharingTest : public SchedulerTest {
protected:
  SharingTest() { add_worker("w", {gpu("a", "9.0")}); }

  void add_worker(const WorkerId& id, const std::vector<Gpu>& gpus) {
    WorkerInfo info = worker_with({}, gpus, 0);
    info.features = {feature::pipelines, feature::suites};
    register_and_claim(id, info);
  }

  /// Submits a test that has no build, and returns only the jobs that start.
  std::string submit_test(const std::string& keys, const std::string& settings = "") {
    return starts_in(submit(
        formatted("cuda: none\nbuild: none\n{}\ntest: {{run: t, pools: [hopper], {}}}", settings, keys)));
  }

  /// Passes a job, and returns the jobs that start in its place.
  std::string pass(JobId job) {
    const std::string started = starts_in(claim("w"));
    return started + starts_in(finish(job, JobState::passed));
  }

  static std::string starts_in(const std::string& decisions) {
    Strings parts = split(decisions, ",");
    std::erase_if(parts, [](const std::string& part) { return !part.contains("start"); });
    return join(parts, ", ", trim);
  }
};

TEST_F(SharingTest, AGpuTakesAsManyJobsAsTheLowestShareAllows) {
  EXPECT_EQ(submit_test("shards: 2, share: 3"), "start 1 on w/a, start 2 on w/a");
  claim("w");
  EXPECT_EQ(submit_test("shards: 2, share: 8"), "start 3 on w/a");
  EXPECT_EQ(pass(1), "start 4 on w/a");
}

TEST_F(SharingTest, IdleGpusAreUsedBeforeSharedOnes) {
  submit_test("share: 4");
  claim("w");
  add_worker("x", {gpu("b", "9.0"), gpu("c", "9.0")});
  EXPECT_EQ(submit_test("shards: 3, share: 4"), "start 2 on x/b, start 3 on x/c, start 4 on x/b");
}

TEST_F(SharingTest, JobsOfDifferentProjectsNeverShare) {
  submit_test("share: 4", "project: a");
  claim("w");
  EXPECT_EQ(submit_test("share: 4", "project: b"), "");
  EXPECT_EQ(pass(1), "start 2 on w/a");
}

TEST_F(SharingTest, AJobThatWantsTheWholeGpuIsNotStarved) {
  submit_test("shards: 6, share: 2", "project: a");
  submit_test("name: whole", "project: b");
  // The GPU was already reserved for job 3. After that, the free share stays empty.
  EXPECT_EQ(pass(1), "start 3 on w/a");
  EXPECT_EQ(pass(2), "");
  EXPECT_EQ(pass(3), "start 7 on w/a");
  EXPECT_EQ(pass(7), "start 4 on w/a, start 5 on w/a");
}

TEST_F(SharingTest, AJobThatRanOutOfMemoryGetsTheGpuAlone) {
  submit_test("shards: 2, share: 2");
  claim("w");
  EXPECT_EQ(finish(1, JobState::not_run, reason::shared_gpu), "queue 1");
  EXPECT_EQ(submit_test("share: 2"), "");
  EXPECT_EQ(pass(2), "start 1 on w/a");
  EXPECT_EQ(claim("w"), "");
  EXPECT_EQ(scheduler.find_job(1)->infrastructure_failures, 0);
}

TEST_F(SharingTest, AFailureIsRetriedBeforeItEndsARunWithFailFast) {
  submit_test("retries: 1", "fail_fast: true");
  EXPECT_EQ(finish(1, JobState::failed, reason::exit_code), "queue 1");
  claim("w");
  EXPECT_EQ(finish(1, JobState::failed, reason::exit_code), "failed 1 exit_code, run ends");
}

TEST_F(SharingTest, AFailedCheckIsNotRetried) {
  submit_test("retries: 1");
  EXPECT_EQ(finish(1, JobState::failed, reason::cases), "failed 1 cases, run ends");
}

TEST_F(SharingTest, ASanitizerJobWaitsForAWorkerThatHasTheTool) {
  submit_test("sanitize: memcheck");
  EXPECT_THAT(why(2), HasSubstr("no suitable worker has compute-sanitizer"));
}

/// Adds the workers "x" and "y", each with two more Hopper GPUs.
class GpuLimitTest : public SharingTest {
protected:
  GpuLimitTest() {
    add_worker("x", {gpu("b", "9.0"), gpu("c", "9.0")});
    add_worker("y", {gpu("d", "9.0"), gpu("e", "9.0")});
  }

  std::string claim_all() { return starts_in(join(Strings{claim("w"), claim("x"), claim("y")}, ",")); }
  std::string submit_on(const std::string& pool, const std::string& project = "small") {
    return starts_in(submit(
        formatted("project: {}\ncuda: none\nbuild: none\ntest: {{run: t, pools: [{}]}}", project, pool)));
  }
};

TEST_F(GpuLimitTest, AProjectAtItsLimitLeavesTheOtherGpusToOtherProjects) {
  max_gpus["small"] = 2;
  EXPECT_EQ(submit_test("shards: 3", "project: small\npriority: 9"), "start 1 on w/a, start 2 on x/b");
  EXPECT_EQ(claim_all(), "");
  EXPECT_EQ(why(3), "busy: the project small may use only 2 GPUs at once");
  EXPECT_EQ(submit_test("shards: 3", "project: big"), "start 4 on x/c, start 5 on y/d, start 6 on y/e");
  EXPECT_EQ(pass(1), "start 3 on w/a");
}

TEST_F(GpuLimitTest, AReleasedGpuLetsAJobStartOnAnotherWorker) {
  max_gpus["small"] = 1;
  add_worker("z", {gpu("f", "8.9")});
  EXPECT_EQ(submit_on("hopper"), "start 1 on w/a");
  EXPECT_EQ(submit_on("ada"), "");
  EXPECT_EQ(submit_on("hopper"), "");
  EXPECT_EQ(pass(1), "start 2 on z/f");
}

TEST_F(GpuLimitTest, ASharedGpuCountsOnce) {
  max_gpus["small"] = 1;
  submit_test("shards: 4, share: 3", "project: small");
  claim_all();
  for (const JobId job : {1, 2, 3}) {
    EXPECT_EQ(scheduler.find_job(job)->lease.value().gpus.at(0).uuid, "a");
  }
  EXPECT_FALSE(scheduler.find_job(4)->lease);
}

TEST_F(GpuLimitTest, LaterJobsLeaveRoomForAJobWithSeveralGpus) {
  max_gpus["small"] = 2;
  EXPECT_EQ(submit_on("hopper"), "start 1 on w/a");
  EXPECT_EQ(submit_on("{gpu: hopper, count: 2}"), "");
  EXPECT_EQ(submit_on("hopper"), "");
  // The waiting job reserves no GPU, since its project could not use one.
  EXPECT_EQ(submit_on("{gpu: hopper, count: 2}", "big"), "start 4 on x/b/c");
  EXPECT_EQ(pass(1), "start 2 on y/d/e");
}

TEST_F(GpuLimitTest, AJobThatNeedsALaunchKeepsItsPlaceAndDoesNotTimeOutAtTheLimit) {
  max_gpus["small"] = 1;
  scheduler.set_launch_explainer(
      [](const Requirements& job) { return job.gpus.group.name == "ada" ? "launching" : ""; });
  EXPECT_EQ(submit_on("hopper"), "start 1 on w/a");
  submit_on("ada");
  submit_on("hopper");
  now += 2h;
  scheduler.renew_all();
  EXPECT_EQ(advance(0s), "");
  EXPECT_EQ(pass(1), "");
  EXPECT_EQ(why(2), "launch: launching");
}

TEST_F(GpuLimitTest, AJobThatNoWorkerCanRunHoldsNothingUp) {
  max_gpus["small"] = 1;
  EXPECT_EQ(submit_on("volta"), "");
  EXPECT_EQ(submit_on("{gpu: hopper, count: 2}"), "");
  EXPECT_THAT(why(2), HasSubstr("'max_gpus'"));
  EXPECT_EQ(submit_on("hopper"), "start 3 on w/a");
}

}  // namespace
}  // namespace gpumatrix::test

// Tests which files a job gets from the builds that it needs, and which jobs a retry runs again.

#include "server/farm/job_inputs.hpp"
#include "server/farm/retry_plan.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace server;

Artifact file(const std::string& path, const std::string& content) {
  return {.path = path, .sha256 = Digest::of(content)};
}

TEST(JobInputs, EqualFilesMergeAndDifferentOnesConflict) {
  const auto merge = [](const Artifact& first, const Artifact& second) {
    return merge_inputs("top", std::vector<BuildFiles>{{.entry = "a", .artifacts = {first}},
                                                       {.entry = "b", .artifacts = {second}}});
  };
  const JobInputs same = merge(file("out/x", "1"), file("out/x", "1"));
  EXPECT_THAT(same.files, SizeIs(1));
  EXPECT_EQ(same.conflict, "");
  EXPECT_EQ(merge(file("out.txt", "1"), file("out/x", "2")).conflict, "");
  EXPECT_THAT(merge(file("out/x", "1"), file("out/x", "2")).conflict,
              AllOf(HasSubstr("both a and b"), HasSubstr("'out/x'")));
  EXPECT_THAT(merge(file("out", "1"), file("out/x", "1")).conflict, HasSubstr("'out'"));
  EXPECT_THAT(merge(file("out/x/y", "1"), file("out", "1")).conflict, HasSubstr("'out'"));
}

TEST(JobInputs, ATestGetsItsOwnBuildsVersionOfAFile) {
  const JobInputs inputs = merge_inputs(
      "wheel", std::vector<BuildFiles>{{.entry = "lib", .artifacts = {file("k.so", "plain")}},
                                       {.entry = "wheel", .artifacts = {file("k.so", "stripped")}}});
  EXPECT_EQ(inputs.conflict, "");
  ASSERT_THAT(inputs.files, SizeIs(1));
  EXPECT_EQ(inputs.files.front().sha256, Digest::of("stripped"));
}

TEST(JobInputs, ToolkitFatbinsOfAReplacedFileAreDropped) {
  const BuildFiles library{
      .entry = "lib",
      .artifacts = {file("a.whl", "1"), file("k.so", "plain")},
      .toolkit_fatbins = {{.path = "a.whl!x.so", .count = 1}, {.path = "k.so", .count = 2}}};
  const BuildFiles own{.entry = "own",
                       .artifacts = {file("k.so", "other")},
                       .toolkit_fatbins = {{.path = "k.so", .count = 3}}};
  EXPECT_THAT(merge_inputs("own", std::vector{library, own}).toolkit_fatbins,
              ElementsAre(testing::Field(&FatbinRange::count, 1), testing::Field(&FatbinRange::count, 3)));
}

/// Returns a run in which 3 needs the builds 1 and 2, 4 is the test of 3, and 5 is the test of 2. Each letter
/// of `states` is for one job: Passed, Failed, failed its Audit, Not run or Running.
std::vector<JobRecord> run_with(std::string_view states) {
  const std::map<char, Status> statuses{{'P', Status{.state = JobState::passed}},
                                        {'F', Status{.state = JobState::failed}},
                                        {'A', Status{.state = JobState::failed, .reason = reason::audit}},
                                        {'N', Status{.state = JobState::not_run}},
                                        {'R', Status{.state = JobState::running}}};
  const std::vector<std::vector<JobId>> inputs{{}, {}, {1, 2}, {3}, {2}};
  std::vector<JobRecord> jobs;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    jobs.push_back(
        {.id = std::ssize(jobs) + 1, .inputs = inputs[index], .status = statuses.at(states.at(index))});
    jobs.back().spec.kind = index < 3 ? JobKind::build : JobKind::cell;
  }
  return jobs;
}

TEST(RetryPlan, ARunRetriesWhatDidNotPassAndEverythingThatNeedsIt) {
  const auto plan = [](std::string_view states, JobId lost = 0) {
    return plan_run_retry(run_with(states), [&](const JobRecord& job) { return job.id == lost; });
  };
  EXPECT_THAT(plan("PPPPP"), IsEmpty());
  EXPECT_THAT(plan("PPPFP"), ElementsAre(4));
  EXPECT_THAT(plan("FPNNP"), ElementsAre(1, 3, 4));
  EXPECT_THAT(plan("APPPP"), ElementsAre(1, 3, 4));
  EXPECT_THAT(plan("FRNNR"), ElementsAre(1, 3, 4));
  EXPECT_THAT(plan("PPPPP", 2), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(plan("PPPPP", 4), IsEmpty());
  // The running test has the files of job 1, although it does not need that job directly.
  EXPECT_THAT(plan("APPRP"), IsEmpty());
}

TEST(RetryPlan, OneJobTakesItsDependentsWithItOrIsRefused) {
  EXPECT_THAT(plan_job_retry(run_with("PPPPF"), 4), ElementsAre(4));
  EXPECT_THAT(plan_job_retry(run_with("PPPPF"), 1), ElementsAre(1, 3, 4));
  EXPECT_THAT(plan_job_retry(run_with("FFNNN"), 2), ElementsAre(2, 5));
  EXPECT_THAT(plan_job_retry(run_with("PPPPP"), 9), IsEmpty());
  const auto refusal = [](std::string_view states, JobId job) {
    return input_error_of([&] { plan_job_retry(run_with(states), job); });
  };
  EXPECT_THAT(refusal("PPPRP", 4), HasSubstr("has not ended"));
  EXPECT_THAT(refusal("PPPRP", 1), HasSubstr("needs its artifacts"));
  EXPECT_THAT(refusal("PFNNN", 3), HasSubstr("retry job 2 instead"));
}

}  // namespace
}  // namespace gpumatrix::test

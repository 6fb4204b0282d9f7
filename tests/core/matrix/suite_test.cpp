// Tests the keys `runner`, `shards`, `share`, `retries` and `sanitize`.

#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace std::chrono_literals;

std::string matrix_with(const std::string& keys) {
  return "cuda: 12.4\narchs: 9.0+PTX\npools: [hopper]\ntest: {name: t, run: t, " + keys + "}";
}

TEST(SuiteKeys, EachVariantOfATestIsSplitIntoShards) {
  const auto jobs =
      plan_run(load_valid(matrix_with("shards: 2, sanitize: [Memcheck], force_jit: true, retries: 2")), {});
  EXPECT_EQ(
      join(jobs, " ", [](const JobSpec& job) { return job.key().substr(job.entry.size()); }),
      " /t@hopper#0 /t@hopper#1 /t@hopper+memcheck#0 /t@hopper+memcheck#1 /t@hopper+jit#0 /t@hopper+jit#1");
  EXPECT_EQ(jobs.at(1).cell.retries, 2);
  EXPECT_EQ(jobs.at(3).cell.retries, 0);
}

TEST(SuiteKeys, ATargetTimeGivesACountWithinItsBounds) {
  const auto count = [](const std::string& shards, Duration total) {
    return plan_run(load_valid(matrix_with("runner: pytest, shards: " + shards)),
                    {.total_case_time = [&](const JobSpec&) { return total; }})
        .back()
        .cell.shards;
  };
  EXPECT_EQ(count("{target: 10m}", 0min), 1);
  EXPECT_EQ(count("{target: 10m, min: 4}", 0min), 4);
  EXPECT_EQ(count("{target: 10m}", 30min), 3);
  EXPECT_EQ(count("{target: 10m}", 31min), 4);
  EXPECT_EQ(count("{target: 10m}", 100h), 16);
  EXPECT_EQ(count("{target: 10m, max: 50}", 100h), 50);
}

TEST(SuiteKeys, MistakesAreNamed) {
  const auto errors = [](const std::string& keys) {
    return join(load(matrix_with(keys)).findings, "\n", &Finding::message);
  };
  EXPECT_THAT(errors("runner: jest"), HasSubstr("'jest' is not a runner"));
  EXPECT_THAT(errors("shards: 0"), HasSubstr("from 1 to 100"));
  EXPECT_THAT(errors("shards: {min: 2}"), HasSubstr("needs a 'target'"));
  EXPECT_THAT(errors("shards: {target: 10m}"), HasSubstr("needs the times"));
  EXPECT_THAT(errors("share: 65"), HasSubstr("from 1 to 64"));
  EXPECT_THAT(errors("retries: many"), HasSubstr("from 0 to 5"));
  EXPECT_THAT(errors("sanitize: true"), HasSubstr("not a tool"));
  EXPECT_THAT(errors("suppressions: a.xml"), HasSubstr("without 'sanitize'"));
  EXPECT_THAT(errors("sanitize: memcheck, pools: [none]"), HasSubstr("none of the test's pools has a GPU"));
}

}  // namespace
}  // namespace gpumatrix::test

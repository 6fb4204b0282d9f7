// Tests how shards are planned and judged, and the history of test cases.

#include "server/farm/suites.hpp"

#include "core/log/log.hpp"
#include "server/farm/case_failures.hpp"
#include "server/farm/run_operations.hpp"
#include "server/farm/shards.hpp"
#include "server/farm/verdict.hpp"
#include "server/store/case_summary.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace server;
using namespace std::chrono_literals;

TEST(ShardPlans, TheSlowestCasesAreSpreadOutFirst) {
  EXPECT_THAT(plan_shards({{"a", 1s}, {"b", 9s}, {"c", 4s}, {"d", 5s}}, 2),
              ElementsAre(ElementsAre("b", "a"), ElementsAre("d", "c")));
  EXPECT_THAT(plan_shards({{"a", 0s}, {"b", 0s}}, 3), ElementsAre(SizeIs(1), SizeIs(1), IsEmpty()));
}

CaseChecksum checksum_of(std::string_view letters) {
  CaseChecksum sum;
  for (const char letter : letters) {
    sum += CaseChecksum::of({&letter, 1});
  }
  return sum;
}

/// Returns a passed shard. Each letter is a case.
AttemptResult shard(std::string_view reported, std::string_view listed = "abc", std::int64_t launches = 1) {
  AttemptResult result{Status{.state = JobState::passed}};
  result.tests = TestCounts{.passed = static_cast<int>(reported.size())};
  result.gpu_work = GpuWork{.launches = launches};
  result.shard = ShardFacts{.listed = checksum_of(listed), .reported = checksum_of(reported)};
  return result;
}

/// Returns the reason for which the last of two shards fails, if it does.
std::string judge(const AttemptResult& first, const AttemptResult& last, const Strings& launches = {}) {
  const JobSpec spec{.kind = JobKind::cell,
                     .strict = true,
                     .cell = {.launches = launches, .runner = Runner::pytest, .shards = 2}};
  const AttemptResult judged = judge_result(spec, first);
  EXPECT_EQ(judged.state, JobState::passed);
  return judge_result(spec, last, std::vector<AttemptFacts>{judged}).reason;
}

TEST(Shards, PassOnlyIfEveryListedCaseIsReportedExactlyOnce) {
  EXPECT_EQ(judge(shard("ca"), shard("b")), "");
  EXPECT_EQ(judge(shard("abc"), shard("")), "");
  EXPECT_EQ(judge(shard("a"), shard("b")), "cases");
  EXPECT_EQ(judge(shard("ab"), shard("bc")), "cases");
  EXPECT_EQ(judge(shard("ab"), shard("b")), "cases");
  EXPECT_EQ(judge(shard("ab"), shard("c", "abcd")), "cases");
  EXPECT_EQ(judge(shard("", ""), shard("", "")), "no_tests");
}

TEST(Shards, KernelLaunchesCountForTheWholeTest) {
  EXPECT_EQ(judge(shard("ab"), shard("c", "abc", 0)), "");
  EXPECT_EQ(judge(shard("ab", "abc", 0), shard("c")), "");
  EXPECT_EQ(judge(shard("ab", "abc", 0), shard("c", "abc", 0)), "no_gpu_work");
  AttemptResult blurs = shard("ab");
  blurs.kernels = {{.name = "blur"}};
  EXPECT_EQ(judge(blurs, shard("c"), {"blur"}), "");
  EXPECT_EQ(judge(blurs, shard("c"), {"blur", "sharpen"}), "launches");
}

TEST(CaseSummary, APassIsFlakyOnlyAfterAFailureWithTheSameSource) {
  CaseSummary summary;
  summary.add(TestOutcome::failed, 1s, "broken");
  summary.add(TestOutcome::passed, 10s, "fixed");
  EXPECT_EQ(summary.flakes(), 0);
  summary.add(TestOutcome::failed, 1s, "fixed");
  summary.add(TestOutcome::passed, 20s, "fixed");
  summary.add(TestOutcome::passed, 15s, "fixed");
  EXPECT_EQ(summary.flakes(), 1);
  EXPECT_EQ(summary.time, 15s);
  for (std::size_t count = 0; count < CaseSummary::max_recent_results; ++count) {
    summary.add(TestOutcome::passed, 1s, "later");
  }
  EXPECT_EQ(summary.flakes(), 0);
  EXPECT_THAT(summary.results(), SizeIs(CaseSummary::max_recent_results));
}

TEST(CaseFailures, AreConfinedOnlyIfTheCasePassesElsewhere) {
  const auto on = [](bool has_failed, const char* cuda, const char* uuid, const char* capability) {
    return CaseObservation{.has_failed = has_failed, .cuda = CudaVersion(cuda), .gpu = gpu(uuid, capability)};
  };
  EXPECT_EQ(find_confinement({on(true, "12.4", "a", "9.0")}), "");
  EXPECT_EQ(find_confinement(
                {on(true, "12.4", "a", "8.0"), on(true, "12.8", "b", "8.6"), on(false, "12.4", "c", "9.0")}),
            "Ampere");
  EXPECT_EQ(find_confinement({on(true, "12.4", "a", "9.0"), on(false, "12.8", "a", "9.0")}), "CUDA 12.4");
  EXPECT_THAT(find_confinement({on(true, "12.4", "a", "9.0"), on(true, "12.8", "a", "9.0"),
                                on(false, "12.8", "b", "9.0")}),
              HasSubstr("the card a"));
  EXPECT_EQ(find_confinement({on(true, "12.4", "a", "9.0"), on(false, "12.4", "b", "9.0")}), "");
}

/// A farm whose runs have one test, for which this fixture reports cases.
class CaseHistoryTest : public testing::Test {
protected:
  CaseHistoryTest() {
    log::set_level(log::Level::error);
    store.tokens.create(Role::admin, "", Time());
    WorkerInfo worker = worker_with({}, {gpu("a", "9.0")});
    worker.features = {feature::pipelines};
    farm.register_worker("w", worker);
  }

  /// Completes a run in which the cases whose names start with `!` fail.
  RunId run(const Strings& names) {
    const auto jobs = plan_run(load_valid("cuda: none\nbuild: none\ntest: {run: t, pools: [hopper]}"), {});
    const RunId id = start_run(
        FarmHandle(farm), {.summary = {.project = "p", .source = {.sha256 = Digest::of(join(names, ""))}},
                           .jobs = jobs,
                           .token = 1});
    farm.open_claim("w", {.accept = 1});
    AttemptResult result{Status{.state = JobState::failed}};
    TestCounts counts;
    for (std::string_view name : names) {
      const bool has_failed = consume_prefix(name, "!");
      counts.failed += has_failed ? 1 : 0;
      result.cases.push_back({.name = std::string(name),
                              .outcome = has_failed ? TestOutcome::failed : TestOutcome::passed,
                              .time = 1s * std::ssize(name)});
    }
    result.tests = counts;
    farm.finish(store.attempts.find(store.attempts.last_id()).value(), result);
    return id;
  }

  std::string slowest() { return join(store.test_cases.list({.project = "p"}, 10), " ", &CaseHistory::name); }
  std::int64_t rows_in(const std::string& table) {
    return store.database.query("SELECT count(*) FROM " + table).first(&Query::integer).value();
  }

  Folder data;
  Store store{data.path()};
  Farm farm{store, Policy(), [] { return Time(); }};
};

TEST_F(CaseHistoryTest, FailuresAreComparedWithTheBaseRun) {
  const auto summaries = [&](RunId id) {
    return join(find_case_failures(store.runs.find(id).value(), {}, store), ", ", &CaseFailure::summary);
  };
  EXPECT_EQ(summaries(run({"!old", "new"})), "there is no base run to compare with");
  EXPECT_EQ(summaries(run({"!old", "!new"})), "already failing in run 1, new since run 1");
}

TEST_F(CaseHistoryTest, ACaseThatRecentRunsLackIsNoLongerListed) {
  run({"a", "removed"});
  run({"a"});
  run({"a"});
  EXPECT_EQ(slowest(), "removed a");
  run({"a"});
  EXPECT_EQ(slowest(), "a");
}

TEST_F(CaseHistoryTest, DeletingRunsDeletesTheirResultsAndThenTheCases) {
  Strings many{"a"};
  for (int number = 0; number < 6000; ++number) {
    many.push_back(std::to_string(number));
  }
  const RunId first = run(many);
  const RunId second = run({"a"});
  EXPECT_FALSE(store.history.erase_part(first).was_last);
  EXPECT_TRUE(store.history.erase_part(first).was_last);
  EXPECT_EQ(rows_in("case_results"), 1);
  EXPECT_EQ(slowest(), "a");
  EXPECT_TRUE(store.history.erase_part(second).was_last);
  EXPECT_EQ(rows_in("test_cases") + rows_in("test_series"), 0);
}

}  // namespace
}  // namespace gpumatrix::test

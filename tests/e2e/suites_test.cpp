// Tests shards, retries and shared GPUs with the real GoogleTest, CTest and pytest.

#include "core/text/format.hpp"
#include "tests/support/farm.hpp"

namespace gpumatrix::test {
namespace {

/// Each case appends its name to `$SHARED/ran`. `flaky` fails the first time, and `excluded` always.
constexpr const char* gtest_source = R"(
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <fstream>
const std::string shared = getenv("SHARED") ? getenv("SHARED") : "";
void ran(const char* name) { std::ofstream(shared + "/ran", std::ios::app) << std::string(name) + " "; }
TEST(Blur, a) { ran("a"); }
TEST(Blur, b) { ran("b"); }
TEST(Blur, flaky) { ran("flaky"); EXPECT_NE(mkdir((shared + "/failed").c_str(), 0777), 0) << "first try"; }
TEST(Blur, excluded) { FAIL(); }
TEST(Blur, DISABLED_later) {}
struct Sized : testing::TestWithParam<const char*> {};
TEST_P(Sized, one) { ran(GetParam()); }
INSTANTIATE_TEST_SUITE_P(All, Sized, testing::Values("c", "d"));
)";

constexpr const char* ctest_source = R"(
add_test(setup true)
set_tests_properties(setup PROPERTIES FIXTURES_SETUP data)
add_test(excluded false)
foreach(name a b c d)
  add_test("case ${name}" sh -c "printf '${name} ' >>$SHARED/ran")
  set_tests_properties("case ${name}" PROPERTIES FIXTURES_REQUIRED data)
endforeach()
add_test(flaky sh -c "printf 'flaky ' >>$SHARED/ran; echo first try; ! mkdir $SHARED/failed")
add_test(later true)
set_tests_properties(later PROPERTIES DISABLED true)
)";

constexpr const char* pytest_source = R"(
import os, pathlib, pytest
shared = pathlib.Path(os.environ["SHARED"])
def ran(name):
    with open(shared / "ran", "a") as file:
        file.write(name + " ")
@pytest.mark.parametrize("name", "abcd", ids=["a", "a b", "é<&>", "a::b"])
def test_one(name): ran(name)
def test_flaky():
    ran("flaky")
    if not (shared / "failed").exists():
        (shared / "failed").touch()
        pytest.fail("first try")
def test_excluded(): assert False
@pytest.mark.skip
def test_later(): pass
)";

/// A farm with one Hopper GPU, for tests that need no toolkit.
class SuitesTest : public FarmTest {
protected:
  void start_gpu_worker() {
    Environment environment = with_gpus(one_hopper);
    environment["FAKE_FAULTS"] = shared.path();
    start_worker({}, environment);
  }

  [[nodiscard]] Outcome submit(const std::string& test, const std::string& build = "none") const {
    write_matrix(
        formatted("pools: [hopper]\nmatrix: [{{cuda: none}}]\nbuild: {}\ntest: {{{}}}", build, test));
    return client({"submit", "--wait", "--junit", shared / "junit.xml"});
  }

  /// Runs a suite in three shards with a retry, and checks that only the flaky case ran twice.
  void expect_each_case_once(const std::string& test, const std::string& build = "none") {
    start_gpu_worker();
    const Outcome outcome = submit(test + ", shards: 3, share: 3, retries: 1, launches: false", build);
    ASSERT_EQ(outcome.code, 0) << outcome;
    EXPECT_THAT(split(shared.read("ran"), " "), UnorderedElementsAre("a", "b", "c", "d", "flaky", "flaky"));
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("flaky, 3 of 3 shards"), HasSubstr("only on a retry")));
    const std::string junit = shared.read("junit.xml");
    EXPECT_THAT(junit, AllOf(HasSubstr("<flakyFailure"), HasSubstr("first try"), HasSubstr("later"),
                             Not(HasSubstr("excluded"))));
    const Json flaky = client({"tests", "--flaky", "--json"}).json().at("items");
    ASSERT_THAT(flaky, SizeIs(1));
    EXPECT_EQ(flaky.at(0).at("recent"), Json({"failed", "flaky"}));
    // The second run has a plan from the times of the first.
    shared.write("ran", "");
    ASSERT_EQ(submit(test + ", shards: 2, launches: false", build).code, 0);
    EXPECT_THAT(split(shared.read("ran"), " "), UnorderedElementsAre("a", "b", "c", "d", "flaky"));
  }
};

TEST_F(SuitesTest, GoogleTestRunsEachCaseOnceAndKeepsItsFilter) {
  project.write("unit.cpp", gtest_source);
  expect_each_case_once("runner: gtest, run: './unit --gtest_filter=-*excluded '",
                        "{run: g++ unit.cpp -lgtest -lgtest_main -pthread -o unit, artifacts: [unit]}");
}

TEST_F(SuitesTest, CtestRunsEachCaseOnceAndKeepsItsFilter) {
  project.write("build/CTestTestfile.cmake", ctest_source);
  expect_each_case_once("runner: ctest, run: ctest --test-dir build -E excluded --output-on-failure");
}

TEST_F(SuitesTest, PytestRunsEachCaseOnceAndKeepsItsFilter) {
  project.write("test_blur.py", pytest_source);
  expect_each_case_once("runner: pytest, run: \"/usr/bin/pytest-3 -k 'not excluded'\"");
}

TEST_F(SuitesTest, PytestWorksWithXdist) {
  project.write("test_blur.py", pytest_source);
  expect_each_case_once("runner: pytest, run: \"/usr/bin/python3 -m pytest -n 2 -k 'not excluded'\"");
}

TEST_F(SuitesTest, MeasuredTimesDecideTheCountAndTheSplit) {
  project.write("CTestTestfile.cmake",
                "add_test(a true)\nadd_test(b true)\nadd_test(c true)\nadd_test(slow sleep 1.2)");
  start_gpu_worker();
  const std::string test = "runner: ctest, run: ctest, shards: {target: 1s, max: 2}";
  ASSERT_EQ(submit(test).code, 0);
  ASSERT_EQ(submit(test).code, 0);
  EXPECT_THAT(run_json(1).at("jobs"), SizeIs(1));
  const Json shards = run_json(2).at("jobs");
  ASSERT_THAT(shards, SizeIs(2));
  EXPECT_EQ(shards.at(0).at("attempt").at("tests").at("passed"), 1);
  EXPECT_THAT(split(client({"tests"}).out, "\n").at(1), AllOf(HasSubstr("hopper"), HasSubstr("slow")));
}

TEST_F(SuitesTest, ACaseThatIsDroppedOrNeverListedFailsTheRun) {
  project.write("test_a.py", R"(
import os, pytest
def test_a(): pytest.exit("leaving early", returncode=0) if os.environ.get("LEAVE") else None
def test_b(): pass
def test_c(): pass
if os.environ.get("VARY") and os.environ["GPUMATRIX_SHARD"] == "1":
    del test_c
)");
  start_gpu_worker();
  const auto failure = [&](const std::string& command) {
    const Outcome outcome = submit("runner: pytest, shards: 2, run: " + command);
    EXPECT_EQ(outcome.code, 1) << outcome;
    return outcome.out;
  };
  EXPECT_THAT(failure("LEAVE=1 /usr/bin/pytest-3"), HasSubstr("no result was reported for"));
  EXPECT_THAT(failure("VARY=1 /usr/bin/pytest-3"), HasSubstr("shards listed different cases"));
  EXPECT_THAT(failure("PYTHONPATH=. /usr/bin/pytest-3"), HasSubstr("PYTHONPATH=src:$PYTHONPATH"));
  EXPECT_THAT(failure("echo nothing"), HasSubstr("did not run pytest"));
}

TEST_F(SuitesTest, ARetryRunsTheCallsThatTheFirstFailureCutOff) {
  project.write("test_blur.py", pytest_source);
  start_gpu_worker();
  const std::string pytest = "/usr/bin/pytest-3 -k 'not excluded'";
  ASSERT_EQ(submit(formatted(R"(runner: pytest, retries: 1, run: "{0} && {0}")", pytest)).code, 0);
  EXPECT_EQ(std::ranges::count(split(shared.read("ran"), " "), "b"), 2);
}

TEST_F(SuitesTest, ShardsWithoutARunnerGetTheirIndexAndShareTheGpu) {
  start_gpu_worker();
  // Each shard waits for the others, so they pass only if they run at the same time.
  EXPECT_EQ(
      submit("shards: 3, share: 3, timeout: 1m, run: 'touch $SHARED/$GPUMATRIX_SHARD-of-$GPUMATRIX_SHARDS; "
             "for i in 0 1 2; do until test -e $SHARED/$i-of-3; do sleep 0.05; done; done'")
          .code,
      0);
}

TEST_F(SuitesTest, AJobThatLacksMemoryOrFailsOnABusyGpuRunsAgainAlone) {
  start_gpu_worker();
  // While shard 0 runs, the GPU has no memory for a probe, and the other two shards fail.
  project.write("test.sh", R"(
    cd "$SHARED"
    wait_for() { until test -e "$1"; do sleep 0.05; done; }
    if [ "$GPUMATRIX_SHARD" = 0 ]; then
      echo 2 >fault-0; wait_for done; rm fault-0
    elif mkdir "tried-$GPUMATRIX_SHARD"; then
      wait_for fault-0
      [ "$GPUMATRIX_SHARD" = 2 ] || echo "CUDA error: out of memory"
      exit 1
    fi)");
  write_matrix(
      "pools: [hopper]\nmatrix: [{cuda: none}]\nbuild: none\ntest: {run: sh test.sh, shards: 3, share: 3, "
      "launches: false}");
  ASSERT_EQ(client({"submit"}).code, 0);
  for (const char* job : {"jobs/2", "jobs/3"}) {
    ASSERT_TRUE(eventually([&] { return get(job).at("attempts").dump().contains("shared_gpu"); }));
  }
  EXPECT_THAT(get("workers").at("items").at(0).at("quarantined"), IsEmpty());
  shared.write("done", "");
  const Outcome outcome = client({"status", "1", "--wait"});
  EXPECT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("ran with its GPU to itself"), Not(HasSubstr("flaky"))));
}

TEST_F(SuitesTest, ASanitizersFindingsFailATestThatExitsWithZero) {
  // The real tool needs a GPU, so this one runs the script and then saves a report that the real one wrote.
  shared.write("memcheck.xml", corpus_file("sanitizer/memcheck.xml"));
  shared.write("racecheck.xml", "<ComputeSanitizerOutput/>");
  shared.write("bin/compute-sanitizer", R"sh(#!/bin/bash
    tool=$2
    while [[ $1 != bash ]]; do [[ $1 == --save ]] && report=$2; shift; done
    "$@" && cp "$SHARED/$tool.xml" "${report/\%p/1}" 2>/dev/null
    exit 0)sh");
  make_executable(shared / "bin/compute-sanitizer");
  Environment environment = with_gpus(one_hopper);
  environment["PATH"] = (shared / "bin").string() + ":/usr/bin:/bin";
  start_worker({}, environment);
  const Outcome outcome = submit("run: 'true', sanitize: [memcheck, racecheck, initcheck]");
  EXPECT_THAT(job_states(run_json()), ElementsAre("hopper passed", "hopper failed sanitizer", "hopper passed",
                                                  "hopper failed sanitizer"));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("memcheck found 1 problem"), HasSubstr("checked nothing")));
  EXPECT_THAT(shared.read("junit.xml"), HasSubstr("bugs.cu:7"));
  EXPECT_THAT(submit("run: 'true', sanitize: racecheck, suppressions: absent.xml").out,
              HasSubstr("'absent.xml' does not exist"));
}

}  // namespace
}  // namespace gpumatrix::test

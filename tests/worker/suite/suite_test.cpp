// Tests a worker's decisions about runners, sanitizers and shared GPUs.

#include "core/text/format.hpp"
#include "tests/support/fixtures.hpp"
#include "worker/gpu/gpu_locks.hpp"
#include "worker/steps/result.hpp"
#include "worker/suite/case_ledger.hpp"
#include "worker/suite/sanitizer.hpp"

namespace gpumatrix::test {
namespace {

using namespace worker;
using namespace std::chrono_literals;
using testing::StartsWith;

/// Returns the mismatch between the expected and the reported cases. Each letter is a case.
std::string mismatch(std::string_view expected, std::string_view reported, bool repeats_fixtures = false) {
  CaseLedger ledger(repeats_fixtures);
  for (const char name : expected) {
    ledger.add_expected(formatted("S\t{}", name));
  }
  for (const char name : reported) {
    ledger.add_reported({.suite = "S", .name = std::string(1, name), .outcome = TestOutcome::passed});
  }
  return ledger.describe_mismatch();
}

TEST(CaseLedger, EachCaseMustBeReportedAsOftenAsItWasListed) {
  EXPECT_EQ(mismatch("aab", "aba"), "");
  EXPECT_EQ(mismatch("aab", "ab"), "no result was reported for 1 listed case, first S.a");
  EXPECT_THAT(mismatch("ab", "abb"), HasSubstr("S.b was reported more often"));
  EXPECT_EQ(mismatch("ab", "fab", true), "");
}

TEST(SanitizerReports, FindingsAreCasesWithTheirKernelFileAndLine) {
  const auto writes = parse_sanitizer_report(corpus_file("sanitizer/memcheck.xml"), SanitizerTool::memcheck);
  ASSERT_THAT(writes, SizeIs(1));
  EXPECT_EQ(writes[0].suite, "memcheck");
  EXPECT_THAT(writes[0].name, AllOf(StartsWith("fill"), HasSubstr("bugs.cu:7")));
  EXPECT_THAT(writes[0].message, StartsWith("Invalid __global__ write of size 4 bytes"));

  const auto races = parse_sanitizer_report(corpus_file("sanitizer/racecheck.xml"), SanitizerTool::racecheck);
  ASSERT_THAT(races, SizeIs(1));
  EXPECT_THAT(races[0].name, AllOf(StartsWith("reverse"), HasSubstr("bugs.cu:11")));
  EXPECT_THAT(races[0].message, AllOf(HasSubstr("write in reverse"), HasSubstr("bugs.cu:13")));
}

TEST(SanitizerReports, AFindingInsideAHeaderIsNamedAfterItsKernel) {
  const auto findings = parse_sanitizer_report(corpus_file("sanitizer/atomic.xml"), SanitizerTool::memcheck);
  ASSERT_THAT(findings, SizeIs(1));
  EXPECT_EQ(findings[0].name, "count at at.cu:1");
  EXPECT_THAT(findings[0].message,
              AllOf(HasSubstr("in atomicAdd"), HasSubstr("called from put at /src/at.cu:1")));
}

TEST(SanitizerReports, AnIncompleteReportIsAnError) {
  EXPECT_THAT(parse_sanitizer_report("<ComputeSanitizerOutput/>", SanitizerTool::memcheck), IsEmpty());
  EXPECT_THAT(input_error_of([] {
                parse_sanitizer_report("<ComputeSanitizerOutput><record>", SanitizerTool::memcheck);
              }),
              HasSubstr("incomplete"));
}

AttemptResult result_of(JobFacts facts, int exit_code, Duration elapsed = {}) {
  facts.execution.exit = ScriptExit{.code = exit_code, .elapsed = elapsed};
  return make_attempt_result(
      {.spec = {.kind = JobKind::cell, .script = {.timeout = 10min}}, .gpus = {gpu("a", "9.0")}}, facts);
}

TEST(SuiteStatus, ASanitizerJobPassesOnlyWithACleanReport) {
  EXPECT_EQ(result_of({.sanitizer = SanitizerFacts{.has_report = true}}, 0).state, JobState::passed);
  EXPECT_THAT(result_of({.sanitizer = SanitizerFacts()}, 0).detail, HasSubstr("checked nothing"));
  EXPECT_EQ(result_of({.sanitizer = SanitizerFacts{.error = "cut off", .has_report = true}}, 0).reason,
            "sanitizer");
  const AttemptResult found =
      result_of({.sanitizer = SanitizerFacts{.has_report = true, .findings = {{.name = "k"}}}}, 0);
  EXPECT_EQ(found.reason, "sanitizer");
  EXPECT_THAT(found.cases, SizeIs(1));
}

TEST(SuiteStatus, AFailureIsBlamedOnSharingOnlyWithEvidence) {
  const std::string message = "torch.OutOfMemoryError: CUDA out of memory";
  EXPECT_EQ(result_of({.output = message, .shared_gpus = true}, 1).reason, "shared_gpu");
  EXPECT_EQ(result_of({.output = message, .shared_gpus = true}, 0).state, JobState::passed);
  EXPECT_EQ(result_of({.output = message}, 1).reason, "exit_code");
  EXPECT_EQ(result_of({.output = "wrong result", .shared_gpus = true}, 1).reason, "exit_code");
  EXPECT_EQ(result_of({.failed_shared_probe = true}, 1).reason, "shared_gpu");
}

TEST(SuiteStatus, AJobNearItsTimeLimitGetsAWarning) {
  EXPECT_THAT(result_of({}, 0, 7min).warnings, IsEmpty());
  EXPECT_THAT(result_of({}, 0, 9min).warnings, ElementsAre(HasSubstr("of its time limit of 10m")));
}

TEST(GpuLocks, AdmitOnlyJobsOfOneGroupUpToTheirLimit) {
  GpuLocks locks;
  std::stop_source without_waiting;
  without_waiting.request_stop();
  const auto join_gpu = [&](const GpuShare& share) {
    return std::make_unique<GpuLocks::Guard>(locks, std::vector{gpu("a", "9.0")}, without_waiting.get_token(),
                                             share);
  };
  const auto first = join_gpu({.limit = 2, .group = "p"});
  EXPECT_FALSE(join_gpu({})->has_had_company());
  EXPECT_FALSE(join_gpu({.limit = 2, .group = "other"})->has_had_company());
  EXPECT_FALSE(first->has_had_company());
  const auto second = join_gpu({.limit = 4, .group = "p"});
  EXPECT_TRUE(first->has_had_company() && second->has_had_company());
  EXPECT_FALSE(join_gpu({.limit = 4, .group = "p"})->has_had_company());
}

}  // namespace
}  // namespace gpumatrix::test

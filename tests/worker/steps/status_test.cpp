#include "worker/steps/status.hpp"

#include "core/text/format.hpp"
#include "tests/support/fixtures.hpp"
#include "worker/steps/result.hpp"

namespace gpumatrix::test {
namespace {

using namespace worker;
using testing::StartsWith;

Assignment assignment_of(JobKind kind) {
  return {.spec = {.kind = kind, .cuda = CudaVersion("12.4")}, .gpus = {gpu("a", "9.0")}};
}

ExecutionFacts exited(int code) {
  return {.exit = ScriptExit{.code = code}};
}

/// A test case: what happened during a job, and the status that decide_status() should return for it.
struct Case {
  JobFacts facts;
  /// The expected prefix of "STATE REASON: DETAIL".
  std::string expected;
};

void expect_statuses(JobKind kind, const std::vector<Case>& cases) {
  for (const auto& [facts, expected] : cases) {
    const Status status = decide_status(assignment_of(kind), facts);
    EXPECT_THAT(formatted("{} {}: {}", name_of(status.state), status.reason, status.detail),
                StartsWith(expected));
  }
}

TEST(JobStatus, AnOomKillIsTheJobsFaultUnlessItStayedWithinItsRequest) {
  const auto status = [](std::int64_t asked, std::int64_t limit, bool reached_limit) {
    Assignment assignment = assignment_of(JobKind::cell);
    assignment.spec.resources.memory_bytes = asked;
    // The script has ignored the kill, and has printed what looks like a lack of memory on its shared GPU.
    const ScriptExit exit{.code = 0, .use = {.oom_killed = true, .reached_memory_limit = reached_limit}};
    const JobFacts facts{.execution = ExecutionFacts{.exit = exit},
                         .output = "out of memory",
                         .worker_name = "box",
                         .limits = {.memory_bytes = limit},
                         .shared_gpus = true};
    const Status result = decide_status(assignment, facts);
    return formatted("{} {}: {}", name_of(result.state), result.reason, result.detail);
  };
  EXPECT_THAT(status(1000, 1000, true), StartsWith("failed memory: exceeded its memory limit of 1.0 kB"));
  EXPECT_THAT(status(0, 1000, true), StartsWith("failed memory: exceeded the worker's default"));
  EXPECT_THAT(status(0, 0, false), StartsWith("failed memory: box ran out of memory"));
  EXPECT_THAT(status(1000, 1000, false), StartsWith("errored worker_error: box ran out of memory"));
}

TEST(JobStatus, KernelFaultIsIdentifiedFromTheOutputOrTheTrace) {
  const std::string named =
      "failed exit_code: exit code 1. CUDA error 700: illegal memory access in a kernel";
  ExecutionFacts traced = exited(1);
  traced.trace = LaunchTrace{.launches = 1, .errors = {{.stage = DriverStage::launch, .code = 700}}};
  expect_statuses(
      JobKind::cell,
      {
          {{.execution = exited(1), .output = "an illegal memory access was encountered"}, named},
          {{.execution = exited(1), .output = "CUDA_ERROR_LAUNCH_FAILED cudaErrorIllegalAddress"}, named},
          {{.execution = traced}, named},
          {{.execution = exited(0), .output = "cudaErrorIllegalAddress, as expected"}, "passed : "},
      });
  EXPECT_FALSE(
      make_attempt_result(assignment_of(JobKind::cell), {.execution = exited(1), .output = "out of memory"})
          .cuda_error);
}

TEST(JobStatus, ARelocationOverflowIsExplainedAsTheLinkLimit) {
  const auto detail = [](const char* output) {
    return decide_status(assignment_of(JobKind::build), {.execution = exited(1), .output = output}).detail;
  };
  for (const char* output :
       {"crtstuff.c:(.text+0x3): relocation truncated to fit: R_X86_64_PC32 against `.tm_clone_table'",
        "ld.lld: error: a.o:(.text+0x7): relocation R_X86_64_PC32 out of range: 2150000000",
        "a.o:(.eh_frame+0x1c): relocation truncated to fit: R_AARCH64_PREL32 against `.text'",
        "ld: libk.so: PC-relative offset overflow in PLT entry for `cudaFree'"}) {
    EXPECT_THAT(detail(output), AllOf(HasSubstr("2 GB"), HasSubstr("gpumatrix archs"))) << output;
  }
  EXPECT_EQ(detail("index out of range"), "exit code 1");
  EXPECT_EQ(detail("relocation R_X86_64_32 against `.rodata' can not be used when making a shared object"),
            "exit code 1");
}

TEST(JobStatus, PassesOnlyOnExitZeroWithinTheTimeLimit) {
  for (const JobKind kind : {JobKind::build, JobKind::cell}) {
    expect_statuses(
        kind, {
                  {{}, "errored worker_error: the job's script did not run"},
                  {{.execution = exited(0)}, "passed : "},
                  {{.execution = exited(2)}, "failed exit_code: exit code 2"},
                  {{.execution = exited(134)}, "failed signal: exit code 134: killed by SIGABRT (Aborted)"},
                  {{.execution = {.exit = ScriptExit{.signal = 11}}},
                   "failed signal: killed by SIGSEGV (Segmentation fault)"},
                  {{.execution = {.exit = ScriptExit{.code = 0, .timed_out = true}}},
                   "failed timeout: ran past its time limit of 1h"},
                  {{.execution = {.exit = ScriptExit{.timed_out = true, .stuck = true}}}, "failed timeout"},
              });
  }
}

TEST(JobStatus, PhaseFailureIsErroredOrFailedEvenAfterExitZero) {
  const auto failing = [](FailureKind kind) {
    return JobFacts{
        .execution = {.failure = PhaseFailure{.kind = kind, .detail = "why"}, .exit = ScriptExit{.code = 0}}};
  };
  expect_statuses(JobKind::build, {
                                      {failing(FailureKind::source_unavailable), "errored source: why"},
                                      {failing(FailureKind::toolkit_unavailable), "errored toolkit: why"},
                                      {failing(FailureKind::image_unavailable), "errored image: why"},
                                      {failing(FailureKind::image_unsuitable), "failed image: why"},
                                      {failing(FailureKind::artifacts), "failed artifacts: why"},
                                      {failing(FailureKind::prune), "failed prune: why"},
                                  });
}

TEST(JobStatus, InfrastructureFailureOverridesAFailedBuildScriptButNotAFailedAudit) {
  const ExecutionFacts rejected{.exit = ScriptExit{.code = 0},
                                .audit = AuditReport{.problems = {"no sm_90"}}};
  const char* no_space = "No space left on device";
  const char* no_library = "ld: cannot find -lcudart";
  expect_statuses(
      JobKind::build,
      {
          {{.execution = {.exit = ScriptExit{.code = 0}, .audit = AuditReport()}}, "passed"},
          {{.execution = rejected}, "failed audit: no sm_90"},
          {{.execution = rejected, .free_bytes = 0}, "failed audit"},
          {{.execution = exited(0), .free_bytes = 0}, "passed"},
          {{.execution = exited(1), .free_bytes = 0}, "errored disk_full"},
          {{.execution = exited(1), .free_bytes = 5'000'000}, "failed exit_code"},
          {{.execution = exited(1), .output = no_space, .free_bytes = 5'000'000}, "errored disk_full"},
          {{.execution = exited(1), .output = no_space, .free_bytes = 5'000'000'000}, "failed exit_code"},
          {{.execution = exited(1), .output = no_library, .can_link = false}, "not_run cannot_link"},
          {{.execution = exited(1), .output = no_library}, "failed exit_code"},
          {{.execution = exited(1), .output = "syntax error", .can_link = false}, "failed exit_code"},
      });
}

TEST(JobStatus, ATestMustHaveRunSomethingOnAHealthyGpu) {
  const ReportFacts one_failed{.counts = {.passed = 1, .failed = 1}, .cases = {{.name = "Edge"}}};
  const std::vector<Quarantine> unhealthy{{.uuid = "a", .reason = "it hangs"}};
  expect_statuses(
      JobKind::cell,
      {
          {{.execution = exited(0), .output = "No tests were found!!!"}, "failed no_tests"},
          {{.execution = exited(0), .report = ReportFacts{.counts = {.passed = 1, .skipped = 9}}}, "passed"},
          {{.execution = exited(0), .report = ReportFacts{.counts = {.skipped = 9}}}, "failed no_tests"},
          {{.execution = exited(0), .report = ReportFacts{.error = "no report"}},
           "failed no_tests: no report"},
          {{.execution = exited(0), .report = one_failed}, "failed tests: exit code 0, but"},
          {{.execution = exited(1), .report = one_failed},
           "failed exit_code: exit code 1. 1 of 2 cases failed, first Edge"},
          {{.execution = exited(1), .free_bytes = 0}, "errored disk_full"},
          {{.quarantined = unhealthy}, "errored gpu_sick: a is in quarantine: it hangs"},
          {{.execution = exited(1), .quarantined = unhealthy},
           "errored gpu_sick: a is in quarantine: it hangs. The test had failed: exit code 1"},
          {{.execution = exited(0), .quarantined = unhealthy}, "passed"},
      });
}

TEST(JobResult, IsComparedWithTheAuditsPrediction) {
  const auto result = [](Outcome predicted, const char* output, int code = 1) {
    return make_attempt_result(assignment_of(JobKind::cell),
                               {.execution = exited(code),
                                .output = output,
                                .prediction = TargetReport{.outcome = predicted, .reason = "no PTX"}});
  };
  EXPECT_THAT(result(Outcome::fails, "NPP status -1000").detail,
              HasSubstr("The audit predicted this: no PTX"));
  EXPECT_TRUE(result(Outcome::fails, "", 0).disagrees);
  EXPECT_TRUE(result(Outcome::native, "CUDA error 209").disagrees);
  EXPECT_FALSE(result(Outcome::native, "wrong pixel").disagrees);
  EXPECT_FALSE(result(Outcome::partial, "CUDA error 209").disagrees);
}

TEST(JobResult, TraceExplainsAFailureOnlyWithRelevantErrors) {
  const auto result = [](const LaunchTrace& trace, int code, Outcome predicted = Outcome::native) {
    return make_attempt_result(assignment_of(JobKind::cell),
                               {.execution = {.exit = ScriptExit{.code = code}, .trace = trace},
                                .prediction = TargetReport{.outcome = predicted, .reason = "no PTX"}});
  };
  const DriverError no_image{.stage = DriverStage::load, .code = 209};
  const DriverError too_large{.stage = DriverStage::launch, .code = 701, .kernel = "blur"};
  EXPECT_EQ(result({.errors = {no_image}}, 1).cuda_error, 209);
  // PyTorch triggers the "no image" error (209) on every run, so that error is ignored if any kernel ran.
  EXPECT_EQ(result({.launches = 1, .errors = {no_image}}, 1).detail, "exit code 1");
  EXPECT_THAT(result({.launches = 1, .errors = {no_image, too_large}}, 1).detail,
              HasSubstr("could not launch blur, with CUDA error 701"));
  const AttemptResult fallback = result({.loaded_driver = true}, 0, Outcome::fails);
  EXPECT_THAT(fallback.trace_note, HasSubstr("cannot run here: no PTX"));
  EXPECT_FALSE(fallback.disagrees);
}

}  // namespace
}  // namespace gpumatrix::test

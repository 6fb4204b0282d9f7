#include "core/protocol/requirements.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using enum JobState;

Verdict verdict_of(const std::vector<JobState>& states) {
  VerdictTally tally;
  for (const JobState state : states) {
    tally.add(state, false);
  }
  return tally.verdict();
}

TEST(Verdict, ARunPassesOnlyIfEveryJobPassed) {
  EXPECT_EQ(verdict_of({passed, passed}), Verdict::passed);
  EXPECT_EQ(verdict_of({not_run, failed, errored}), Verdict::failed);
  EXPECT_EQ(verdict_of({passed, cancelled}), Verdict::cancelled);
  EXPECT_EQ(verdict_of({}), Verdict::incomplete);
  for (const JobState state : {not_run, errored, queued, running}) {
    EXPECT_EQ(verdict_of({passed, state}), Verdict::incomplete) << name_of(state);
  }
}

TEST(Verdict, AllowFailureAndOptionalPoolsCoverDifferentStates) {
  const JobSpec may_fail{.allow_failure = true};
  const JobSpec optional{.cell = {.optional = true}};
  for (const JobState state : {passed, failed, errored, not_run, cancelled}) {
    EXPECT_EQ(is_excused(may_fail, {.state = state}), state == failed) << name_of(state);
    EXPECT_EQ(is_excused(optional, {.state = state}), state == errored || state == not_run) << name_of(state);
    EXPECT_FALSE(is_excused({}, {.state = state}));
  }
  EXPECT_TRUE(is_excused(may_fail, {.state = not_run, .reason = reason::build_failed}));
}

/// Returns the message that says why the worker cannot run the last job of the matrix, or "nothing" if it
/// can.
std::string what_is_missing(const std::string& matrix, const WorkerInfo& worker) {
  const Requirements requirements = requirements_of(plan_run(load_valid(matrix), {}).back());
  const auto unmet = find_unmet_requirement(requirements, worker);
  return unmet ? describe_unmet_requirement(requirements, *unmet) : "nothing";
}

TEST(Requirements, ABuildNeedsItsOwnToolkitAndCompiler) {
  WorkerInfo worker = worker_with({"12.1.105"});
  EXPECT_EQ(what_is_missing("cuda: 12.1\ncompiler: gcc-11", worker), "nothing");
  EXPECT_EQ(what_is_missing("cuda: 12.10", worker), "no worker has CUDA 12.10");
  EXPECT_THAT(what_is_missing("cuda: 12.1\ncompiler: gcc-12", worker), HasSubstr("has a gcc-12 for x86_64"));
  EXPECT_THAT(what_is_missing("cuda: 12.1\nplatform: sbsa", worker),
              HasSubstr("has a host compiler for sbsa"));
  EXPECT_THAT(what_is_missing("cuda: 12.1\narchs: native", worker), HasSubstr("has a GPU"));
  EXPECT_THAT(what_is_missing("cuda: 12.1\nimage: a", worker), HasSubstr("container"));
  EXPECT_THAT(what_is_missing("cuda: 12.1\nsecrets: [KEY]", worker), HasSubstr("secrets KEY"));
  worker.toolkits[0].nvprune = false;
  EXPECT_THAT(what_is_missing("cuda: 12.1\nprune: [{libraries: a.a, keep: sm_80}]", worker),
              HasSubstr("has nvprune"));
}

TEST(Requirements, OnlyAWorkerWithoutItsOwnPrunerNeedsNvpruneForArtifacts) {
  const auto pruning = [](const std::string& rule) {
    return "cuda: 12.1\nbuild: {run: b, artifacts: [out]}\nprune: [{keep: sm_80, " + rule + "}]";
  };
  WorkerInfo worker = worker_with({"12.1.105"});
  worker.features.clear();
  EXPECT_EQ(what_is_missing(pruning("artifacts: out/*.a"), worker), "nothing");
  EXPECT_THAT(what_is_missing(pruning("artifacts: out/*.so"), worker), HasSubstr("prune"));
  EXPECT_THAT(what_is_missing(pruning("artifacts: out/*.a, recompress: true"), worker), HasSubstr("prune"));
  worker.toolkits[0].nvprune = false;
  EXPECT_THAT(what_is_missing(pruning("artifacts: out/*.a"), worker), HasSubstr("has nvprune"));
  worker.features = {feature::prune};
  EXPECT_EQ(what_is_missing(pruning("artifacts: out/*.so"), worker), "nothing");
}

TEST(Requirements, ACellNeedsItsGpusOnItsOwnPlatform) {
  const WorkerInfo worker = worker_with({}, {gpu("a", "9.0")});
  const std::string entry = "cuda: 12.4\npools: [hopper]\n";
  EXPECT_EQ(what_is_missing(entry + "test: {run: t}", worker), "nothing");
  EXPECT_EQ(what_is_missing(entry + "test: {run: t}\nplatform: sbsa", worker),
            "no sbsa worker has a GPU of type hopper (sm_90)");
  EXPECT_THAT(what_is_missing(entry + "test: {run: t, cuda: 12.2}", worker), HasSubstr("has CUDA 12.2"));
  EXPECT_THAT(what_is_missing(entry + "test: {run: t, pools: [{gpu: hopper, count: 2}]}", worker),
              HasSubstr("2 GPUs"));
}

TEST(Requirements, MeetingEveryRequirementIsCloserThanMissingAny) {
  EXPECT_TRUE(is_closer(std::nullopt, UnmetRequirement::draining));
  EXPECT_TRUE(is_closer(UnmetRequirement::compiler, UnmetRequirement::toolkit));
  EXPECT_FALSE(is_closer(UnmetRequirement::toolkit, UnmetRequirement::compiler));
  EXPECT_FALSE(is_closer(UnmetRequirement::draining, std::nullopt));
  EXPECT_FALSE(is_closer(std::nullopt, std::nullopt));
}

}  // namespace
}  // namespace gpumatrix::test

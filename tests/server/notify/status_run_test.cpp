#include "server/notify/status_run.hpp"

#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace server;

RunSummary run_of(RunId id, const std::string& path, std::optional<Verdict> verdict) {
  return {.id = id,
          .project = "blur",
          .verdict = verdict,
          .source = {.commit = "c"},
          .repository = "github.com/acme/blur",
          .matrix_path = path};
}

/// Returns the id of the run that the commit status reports after `newest_first[changed]` has started or
/// finished, or 0 if the status stays as it is. Runs with odd ids share one matrix text, and runs with even
/// ids share another.
RunId reported_run(const std::vector<RunSummary>& newest_first, std::size_t changed = 0) {
  const auto text_of = [](RunId id) { return std::to_string(id % 2); };
  return run_for_status(newest_first.at(changed), newest_first, text_of).value_or(RunSummary()).id;
}

TEST(StatusRun, OneMatrixCannotHideAnothersFailedOrUnfinishedRun) {
  const RunSummary failure = run_of(1, "a.yaml", Verdict::failed);
  EXPECT_EQ(reported_run({run_of(2, "b.yaml", Verdict::passed), failure}), 1);
  EXPECT_EQ(reported_run({run_of(2, "b.yaml", Verdict::passed), run_of(1, "a.yaml", std::nullopt)}), 1);
  EXPECT_EQ(reported_run({run_of(2, "a.yaml", Verdict::passed), failure}), 2);
  EXPECT_EQ(reported_run({run_of(2, "a.yaml", Verdict::passed), failure}, 1), 0);
}

TEST(StatusRun, AnUntrustedRunNeverReplacesATrustedResult) {
  RunSummary fork = run_of(2, "a.yaml", Verdict::passed);
  fork.untrusted = true;
  EXPECT_EQ(reported_run({fork}), 2);
  EXPECT_EQ(reported_run({fork, run_of(1, "a.yaml", Verdict::failed)}), 0);
  EXPECT_EQ(reported_run({run_of(3, "b.yaml", Verdict::failed), fork}), 3);
}

TEST(StatusRun, MatricesWithoutAPathAreComparedByText) {
  const RunSummary failure = run_of(1, "", Verdict::failed);
  EXPECT_EQ(reported_run({run_of(2, "", Verdict::passed), failure}), 1);
  EXPECT_EQ(reported_run({run_of(3, "a.yaml", Verdict::passed), failure}), 3);
}

TEST(StatusRun, RunsWithAnotherStatusNameDoNotCount) {
  RunSummary nightly = run_of(1, "a.yaml", Verdict::failed);
  nightly.tiers = {"nightly"};
  EXPECT_EQ(reported_run({run_of(2, "b.yaml", Verdict::passed), nightly}), 2);
}

}  // namespace
}  // namespace gpumatrix::test

#include "core/text/format.hpp"
#include "server/store/store.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace server;
using namespace std::chrono_literals;

class UsageTest : public testing::Test {
protected:
  void start(AttemptId attempt, const std::string& project, const Strings& uuids, Duration at) {
    Lease& lease = leases[attempt];
    lease.attempt = attempt;
    std::ranges::transform(uuids, std::back_inserter(lease.gpus),
                           [](const auto& uuid) { return gpu(uuid, "9.0"); });
    store.usage.record(AttemptStarted{.lease = lease, .project = project, .pool = "hopper", .waited = 1min},
                       Time(at));
  }
  void end(AttemptId attempt, Duration at) {
    store.usage.record(AttemptEnded{.lease = leases.at(attempt)}, Time(at));
  }

  /// Returns each row as "DAY PROJECT ATTEMPTS QUEUE_TIME GPU_TIME".
  Strings totals(const UsageQuery& query = {}) {
    Strings rows;
    for (const UsageRow& row : store.usage.totals(query)) {
      rows.push_back(formatted("{} {} {} {} {}", row.day.value_or("-"), row.project.value_or("-"),
                               row.attempts, row.queue_time / 1min, row.gpu_time / 1min));
    }
    return rows;
  }

  Folder folder;
  Store store{folder.path()};
  std::map<AttemptId, Lease> leases;
};

TEST_F(UsageTest, EachGpuCountsAndASharedGpuIsSplit) {
  start(1, "a", {"x", "y"}, 0min);
  end(1, 10min);
  start(2, "b", {"x"}, 20min);
  start(3, "c", {"x"}, 30min);
  end(2, 50min);
  end(3, 55min);
  EXPECT_THAT(totals(), ElementsAre("- a 1 1 20", "- b 1 1 20", "- c 1 1 15"));
  EXPECT_THAT(totals({.by_project = false}), ElementsAre("- - 3 3 55"));
  EXPECT_THAT(totals({.reach = {"b"}}), ElementsAre("- b 1 1 20"));
  EXPECT_THAT(totals({.pool = "ada"}), IsEmpty());
}

TEST_F(UsageTest, AnAttemptIsSplitAtMidnight) {
  start(1, "a", {"x"}, 23h);
  end(1, 50h);
  EXPECT_THAT(totals({.by_day = true}),
              ElementsAre("1970-01-01 a 1 1 60", "1970-01-02 a 0 0 1440", "1970-01-03 a 0 0 120"));
  EXPECT_THAT(totals({.from = "1970-01-02", .to = "1970-01-02"}), ElementsAre("- a 0 0 1440"));
}

TEST_F(UsageTest, ARunningAttemptIsCountedExceptWhileTheServerIsDown) {
  start(1, "a", {"x"}, 0min);
  store.usage.count_running_attempts(Time(10min));
  EXPECT_THAT(totals(), ElementsAre("- a 1 1 10"));
  store.usage.skip_downtime(Time(48h));
  end(1, 48h + 2min);
  EXPECT_THAT(totals(), ElementsAre("- a 1 1 12"));
}

TEST_F(UsageTest, AClockThatWasSetBackSubtractsNothing) {
  start(1, "a", {"x"}, 10min);
  end(1, 5min);
  EXPECT_THAT(totals(), ElementsAre("- a 1 1 0"));
}

}  // namespace
}  // namespace gpumatrix::test

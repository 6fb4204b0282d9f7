#include "worker/process/process.hpp"

#include <csignal>

#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace worker;
using namespace std::chrono_literals;

Command shell(const std::string& script, const fs::path& folder = {}) {
  return {.arguments = {"bash", "-c", script}, .folder = folder, .time_limit = 5min};
}

TEST(Process, ReportsOutputAndHowItEnded) {
  const Captured exited = capture(shell("echo out; echo err >&2; read -r line; exit 3"));
  EXPECT_EQ(exited.output, "out\n");
  EXPECT_EQ(exited.errors, "err\n");
  EXPECT_EQ(exited.exit.code, 3);
  const Captured killed = capture(shell("kill -SEGV $$"));
  EXPECT_EQ(killed.exit.signal, SIGSEGV);
  EXPECT_FALSE(killed.exit.succeeded());
  EXPECT_THROW(capture({.arguments = {"no-such-program"}}), std::system_error);
}

TEST(Process, AnExitOfZeroAfterTheTimeLimitIsNoSuccess) {
  Command command = shell("trap 'exit 0' TERM; sleep 600 & wait");
  command.time_limit = 1s;
  const Exit exit = capture(command).exit;
  EXPECT_TRUE(exit.timed_out);
  EXPECT_FALSE(exit.succeeded());
}

TEST(Process, AStopKillsEvenWhatIgnoresSigterm) {
  std::stop_source stop;
  const Exit exit = run_process(shell("trap '' TERM; echo ready; sleep 600"), stop.get_token(),
                                [&](std::string_view /*output*/) { stop.request_stop(); });
  EXPECT_TRUE(exit.stopped);
  EXPECT_EQ(exit.signal, SIGKILL);
}

TEST(Process, WhatItLeavesRunningIsKilled) {
  const Folder folder;
  EXPECT_TRUE(capture(shell("sleep 600 & echo $! >pid", folder.path())).exit.succeeded());
  EXPECT_TRUE(eventually([&] { return !still_runs(folder / "pid"); }));
}

}  // namespace
}  // namespace gpumatrix::test

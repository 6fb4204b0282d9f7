#pragma once

#include "tests/simulation/world.hpp"

namespace gpumatrix::simulation {

/// A simulated worker process, which follows the same protocol as the real worker. To simulate a restart,
/// create a new Machine.
class Machine : public std::enable_shared_from_this<Machine> {
public:
  Machine(World& world, server::WorkerId id, WorkerInfo info)
      : world_(world), id_(std::move(id)), info_(std::move(info)) {}

  /// Sends a claim (a request for jobs), which replaces any earlier one. Registers the worker first if
  /// necessary.
  void claim();
  /// Stops the process at once, without telling the server.
  void kill() { alive_ = false; }
  /// Stops accepting jobs. The process exits when its running attempts have ended.
  void drain();

private:
  /// An attempt that is running, or whose result the server has not acknowledged yet.
  struct Task {
    std::vector<Gpu> gpus;
    bool is_build = false;
    CellSpec test;
    bool is_sharing = false;
    /// The number of log bytes that the server has acknowledged.
    std::size_t log_sent = 0;
    std::optional<AttemptResult> result;
  };

  /// Wraps an action so that it does nothing if this process has died by the time it runs.
  Action if_alive(Action action);
  void apply_orders(const Orders& orders);
  /// Ends the attempt with a random result, and starts to report it.
  void finish(AttemptId attempt);
  /// Adds the cases of a shard to its result. Now and then, the shard drops one without noticing.
  void report_cases(AttemptId attempt, const CellSpec& test, AttemptResult& result);
  /// Sends the rest of the log, or the result once the server has the whole log. With `keep_retrying`,
  /// repeats that until the server has both.
  void report(AttemptId attempt, bool keep_retrying);
  void send_log(AttemptId attempt, std::size_t from, std::size_t to);
  void send_result(AttemptId attempt, const AttemptResult& result);
  void forget(AttemptId attempt);

  World& world_;
  server::WorkerId id_;
  WorkerInfo info_;
  bool alive_ = true;
  bool is_registered_ = false;
  bool draining_ = false;
  /// The number of claims sent so far.
  int claims_ = 0;
  std::map<AttemptId, Task> tasks_;
};

}  // namespace gpumatrix::simulation

#pragma once

#include "tests/simulation/world.hpp"

namespace gpumatrix::simulation {

/// One life of a worker process, which speaks the protocol as the real one does.
class Machine : public std::enable_shared_from_this<Machine> {
public:
  Machine(World& world, server::WorkerId id, WorkerInfo info)
      : world_(world), id_(std::move(id)), info_(std::move(info)) {}

  /// Sends a claim, which replaces any that is open.
  void claim();
  void kill() { alive_ = false; }
  void drain();

private:
  struct Task {
    std::vector<Gpu> gpus;
    bool is_build = false;
    std::size_t log_sent = 0;
    std::optional<AttemptResult> result;
  };

  /// An action that is dropped if this process has died by then.
  Action if_alive(Action action);
  void obey(const Orders& orders);
  void finish(AttemptId attempt);
  /// Sends what the server still lacks, log first, and again until it has that.
  void report(AttemptId attempt, bool is_retry);
  void send_log(AttemptId attempt, std::size_t from, std::size_t to);
  void send_result(AttemptId attempt, const AttemptResult& result);
  void forget(AttemptId attempt);

  World& world_;
  server::WorkerId id_;
  WorkerInfo info_;
  bool alive_ = true;
  bool joined_ = false;
  bool draining_ = false;
  int claims_ = 0;
  std::map<AttemptId, Task> tasks_;
};

}  // namespace gpumatrix::simulation

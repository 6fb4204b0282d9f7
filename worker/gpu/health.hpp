#pragma once

#include <map>
#include <thread>

#include "core/protocol/worker_messages.hpp"
#include "worker/gpu/gpu_locks.hpp"
#include "worker/gpu/probe.hpp"

namespace gpumatrix::worker {

struct ProbeSettings {
  Duration interval = std::chrono::minutes(5);
  Duration time_limit = std::chrono::minutes(1);
};

/// Which of a worker's GPUs are in quarantine. Safe from any thread.
class GpuHealth {
public:
  /// `on_change` is called from the thread that finds one.
  GpuHealth(GpuLocks& locks, ProbeSettings settings, std::function<void()> on_change)
      : locks_(locks), settings_(settings), on_change_(std::move(on_change)) {}

  /// Probes these now, and from then on whenever one is due and idle.
  void watch(const std::vector<Gpu>& gpus);
  /// Probes GPUs that the caller holds, all at once.
  void probe(const std::vector<Gpu>& gpus, const std::stop_token& stop);

  [[nodiscard]] std::vector<Quarantine> quarantined_among(const std::vector<Gpu>& gpus) const;

private:
  struct Record {
    std::string fault;
    std::chrono::steady_clock::time_point due;
    /// A probe that could not be killed. No other is started beside it.
    std::shared_future<void> stuck;
  };

  void probe_one(const Gpu& gpu, const std::stop_token& stop);
  void note(const Gpu& gpu, const Checkup& checkup);
  /// False on a stop.
  bool await_due(const Gpu& gpu, const std::stop_token& stop);

  GpuLocks& locks_;
  ProbeSettings settings_;
  std::function<void()> on_change_;
  mutable std::mutex mutex_;
  std::condition_variable_any noted_;
  std::map<std::string, Record> records_;
  /// Last, so that they end before anything that they use.
  std::vector<std::jthread> watchers_;
};

}  // namespace gpumatrix::worker

#pragma once

#include <map>
#include <thread>

#include "core/protocol/worker_messages.hpp"
#include "worker/gpu/gpu_locks.hpp"
#include "worker/gpu/probe.hpp"

namespace gpumatrix::worker {

/// How often GPUs are probed, and how long one probe may take.
struct ProbeSettings {
  Duration interval = std::chrono::minutes(5);
  Duration time_limit = std::chrono::minutes(1);
};

/// Probes a worker's GPUs, and tracks which of them are in quarantine. Thread-safe.
class GpuHealth {
public:
  /// `on_change` is called whenever a GPU enters or leaves quarantine, or the reason for its quarantine
  /// changes. The call is made on the thread that probed the GPU.
  GpuHealth(GpuLocks& locks, ProbeSettings settings, std::function<void()> on_change)
      : locks_(locks), settings_(settings), on_change_(std::move(on_change)) {}

  /// Probes `gpus` now, and then again in the background whenever a GPU is idle and its next probe is due.
  void watch(const std::vector<Gpu>& gpus);
  /// Probes `gpus` in parallel, and waits for the results. The caller must have them to itself.
  void probe(const std::vector<Gpu>& gpus, const std::stop_token& stop);
  /// Probes `gpus` while other jobs may be using them, and returns true if all pass. A failure puts no GPU
  /// into quarantine, because those jobs may only have filled its memory or kept it busy.
  [[nodiscard]] bool pass_probe_while_shared(const std::vector<Gpu>& gpus, const std::stop_token& stop) const;

  [[nodiscard]] std::vector<Quarantine> quarantined_among(const std::vector<Gpu>& gpus) const;

private:
  /// The outcome of a GPU's latest probe.
  struct Record {
    /// Why the GPU is in quarantine. Empty if it is healthy.
    std::string fault;
    /// When to probe the GPU next.
    std::chrono::steady_clock::time_point due;
    /// Set only if the probe's process could not be killed, and ready once that process has exited. No new
    /// probe starts on the GPU until then.
    std::shared_future<void> stuck;
  };

  void probe_one(const Gpu& gpu, const std::stop_token& stop);
  /// Stores a probe's result, schedules the next probe, and reports any change in the GPU's health.
  void record_result(const Gpu& gpu, const ProbeResult& result);
  /// Waits until the GPU's next probe is due. Returns false if a stop is requested first.
  bool wait_until_due(const Gpu& gpu, const std::stop_token& stop);

  GpuLocks& locks_;
  ProbeSettings settings_;
  std::function<void()> on_change_;
  mutable std::mutex mutex_;
  std::condition_variable_any record_changed_;
  /// The latest probe of each GPU, keyed by the GPU's UUID.
  std::map<std::string, Record> records_;
  /// One probing thread for each GPU. This member is declared last, so that the threads are joined before the
  /// members that they use are destroyed.
  std::vector<std::jthread> watchers_;
};

}  // namespace gpumatrix::worker

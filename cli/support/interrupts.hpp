#pragma once

#include <atomic>
#include <csignal>
#include <stop_token>
#include <thread>

namespace gpumatrix::cli {

/// Turns SIGINT, SIGTERM and SIGHUP into stop requests. Make it before any other thread, which then
/// inherits the blocked signals.
class Interrupts {
public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  /// The first signal asks for an orderly end, and the second for a quick one.
  [[nodiscard]] std::stop_token first() const { return first_.get_token(); }
  [[nodiscard]] std::stop_token second() const { return second_.get_token(); }
  [[nodiscard]] int first_signal() const { return first_signal_; }

  void trigger_both() {
    second_.request_stop();
    first_.request_stop();
  }

private:
  sigset_t signals_{};
  std::stop_source first_;
  std::stop_source second_;
  std::atomic<int> first_signal_ = 0;
  std::jthread listener_;
};

}  // namespace gpumatrix::cli

#include "cli/support/interrupts.hpp"

#include <pthread.h>

#include <chrono>
#include <optional>

namespace gpumatrix::cli {
namespace {

/// timeout(1) and some CI runners signal a process and then its group. That is one request.
constexpr std::chrono::milliseconds echo_time{250};

}  // namespace

Interrupts::Interrupts() {
  ::sigemptyset(&signals_);
  ::sigaddset(&signals_, SIGINT);
  ::sigaddset(&signals_, SIGTERM);
  // Under nohup it stays ignored.
  if (struct sigaction hangup{}; ::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
    ::sigaddset(&signals_, SIGHUP);
  }
  ::pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  listener_ = std::jthread([this](const std::stop_token& done) {
    std::optional<std::chrono::steady_clock::time_point> first_at;
    for (int signal = 0; ::sigwait(&signals_, &signal) == 0 && !done.stop_requested();) {
      const auto now = std::chrono::steady_clock::now();
      if (!first_at) {
        first_at = now;
        first_signal_ = signal;
        first_.request_stop();
      } else if (now - *first_at > echo_time) {
        second_.request_stop();
      }
    }
  });
}

Interrupts::~Interrupts() {
  listener_.request_stop();
  ::pthread_kill(listener_.native_handle(), SIGINT);
}

}  // namespace gpumatrix::cli

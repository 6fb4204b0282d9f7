#include "cli/support/interrupts.hpp"

#include <pthread.h>

namespace gpumatrix::cli {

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
    for (int signal = 0; ::sigwait(&signals_, &signal) == 0 && !done.stop_requested();) {
      latest_signal_ = signal;
      (first_.stop_requested() ? second_ : first_).request_stop();
    }
  });
}

Interrupts::~Interrupts() {
  listener_.request_stop();
  ::pthread_kill(listener_.native_handle(), SIGINT);
}

}  // namespace gpumatrix::cli

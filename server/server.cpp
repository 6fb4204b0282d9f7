#include "server/server.hpp"

namespace gpumatrix::server {
namespace {

/// The time of day, but it never jumps: setting the system clock must not expire every lease.
Clock steady_clock() {
  return [start = system_time(), origin = std::chrono::steady_clock::now()] {
    return start + std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - origin);
  };
}

}  // namespace

Server::Server(const ServerOptions& options)
    : config_(options.config),
      store_(options.data),
      farm_(store_, options.policy, steady_clock()),
      api_({.farm = farm_, .store = store_, .config = config_}),
      http_(options.listen, api_) {}

}  // namespace gpumatrix::server

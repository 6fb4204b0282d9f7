#include "server/server.hpp"

namespace gpumatrix::server {
namespace {

/// The time of day, but it never jumps: setting the system clock must not expire every lease.
Clock steady_clock() {
  return [start = system_time(), origin = std::chrono::steady_clock::now()] {
    return start + std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - origin);
  };
}

Strings private_files(const ServerOptions& options) {
  const fs::path& key = options.listener.tls_key;
  return key.empty() ? Strings() : Strings{fs::absolute(key)};
}

}  // namespace

Server::Server(const ServerOptions& options)
    : config_(options.config),
      store_(options.data),
      farm_(store_, options.policy, steady_clock(), private_files(options)),
      upkeep_(farm_, store_, options.retention),
      api_({.farm = farm_, .store = store_, .config = config_, .public_read = options.public_read}, upkeep_),
      http_(options.listener, api_) {}

}  // namespace gpumatrix::server

#include "server/server.hpp"

namespace gpumatrix::server {
namespace {

/// Returns a clock that starts at the system time and then never jumps. Otherwise, setting the system clock
/// forward would make every worker look silent and expire its lease.
Clock steady_clock() {
  return [start = system_time(), origin = std::chrono::steady_clock::now()] {
    return start + std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - origin);
  };
}

/// Returns the server's secret files, which must be hidden from jobs that run on the same machine.
Strings private_files(const ServerOptions& options) {
  Strings files;
  if (!options.listener.tls_key.empty()) {
    files.push_back(fs::absolute(options.listener.tls_key));
  }
  for (const Destination& destination : options.config.notify) {
    files.push_back(destination.secret_file);
  }
  for (const LaunchConfig& pool : options.config.launched) {
    if (const auto* cluster = std::get_if<KubernetesConfig>(&pool.engine);
        cluster != nullptr && !cluster->token_file.empty()) {
      files.push_back(cluster->token_file);
    }
  }
  return files;
}

/// Returns the server URL for launched workers whose pool sets none. Throws InputError if there is such a
/// pool, the config has no `url`, and the server listens on a wildcard address such as 0.0.0.0.
std::string url_for_workers(const Config& config, const net::Address& listening) {
  const bool is_needed = std::ranges::count(config.launched, "", &LaunchConfig::server_url) > 0;
  if (is_needed && config.url.empty() && (listening.host == "0.0.0.0" || listening.host == "::")) {
    throw InputError("launched workers need the server's URL, but the server listens on a wildcard address",
                     "add 'url: https://HOST:PORT' to the config");
  }
  return config.url.empty() ? listening.url() : config.url;
}

}  // namespace

Server::Server(const ServerOptions& options)
    : config_(options.config),
      store_(options.data),
      notifier_(store_, config_.notify, config_.url),
      farm_(
          store_, options.policy, steady_clock(), private_files(options),
          [this](RunId run, Time now) { notifier_.enqueue_messages(run, now); }, config_.projects),
      launch_manager_(farm_, store_, config_.launched),
      maintenance_(farm_, store_, notifier_, launch_manager_, options.retention),
      farm_handle_(farm_, [this](const std::function<void()>& action) { http_.run_on_loop(action); }),
      watched_runs_(farm_, store_, farm_handle_,
                    [this](std::function<void()> work, std::function<void()> finish) {
                      http_.run_in_background(std::move(work), std::move(finish));
                    }),
      api_({.farm = farm_,
            .farm_handle = farm_handle_,
            .watched_runs = watched_runs_,
            .store = store_,
            .notifier = notifier_,
            .launch_manager = launch_manager_,
            .named_pools = config_.pools,
            .public_access = options.public_access},
           [this] { return maintenance_.tick(); }),
      http_(options.listener, api_) {
  launch_manager_.set_server_url(url_for_workers(config_, http_.address()));
}

}  // namespace gpumatrix::server

#pragma once

#include "server/launch/launch_config.hpp"
#include "server/notify/destination.hpp"
#include "server/projects/settings.hpp"

namespace gpumatrix::server {

/// The server's settings, read from the file that `--config` names.
struct Config {
  /// Pools that matrices can use by name.
  std::vector<Pool> pools;
  /// The pools whose workers the server launches on demand.
  std::vector<LaunchConfig> launched;
  /// The URL at which clients and workers reach this server. Empty if the config does not give one.
  std::string url;
  /// Where commit statuses and webhooks are sent.
  std::vector<Destination> notify;
  Projects projects;
};

/// Reads the config file, or returns the defaults if `path` is empty. If the file has errors, throws an
/// InputError whose message lists all of the errors and warnings.
Config load_config(const fs::path& path);

}  // namespace gpumatrix::server

#pragma once

#include "server/farm/fleet.hpp"
#include "server/launch/launch_pool.hpp"

namespace gpumatrix::server {

/// Keeps as many launches as jobs wait for, over all the pools that have `launch`. For the server's thread.
class Launching {
public:
  using MakeLauncher =
      std::function<std::unique_ptr<Launcher>(const LaunchConfig& pool, const std::string& prefix)>;

  /// `pools` must outlive this. Without `make`, each gets the engine that it names. Throws InputError.
  Launching(Farm& farm, Store& store, std::span<const LaunchConfig> pools, MakeLauncher make = {});

  /// For the pools that name none themselves.
  void set_server_url(std::string url) { server_url_ = std::move(url); }
  void step();
  /// Blocks until no engine is being talked to.
  void await_rounds() const;

  /// What a worker with this token may offer: all that it has, unless the token is a launch's. Throws
  /// Refusal.
  WorkerInfo admit(TokenId token, const WorkerId& worker, const WorkerInfo& info);
  [[nodiscard]] std::vector<LauncherView> views() const;
  [[nodiscard]] Launchable launchable() const;

private:
  /// Empty if no pool may serve such a job.
  [[nodiscard]] std::string explain(const Needs& needs) const;

  Farm& farm_;
  std::span<const LaunchConfig> configs_;
  std::string server_url_;
  /// Those with fewer GPUs to a worker first, and otherwise as in the config.
  std::vector<std::unique_ptr<LaunchPool>> pools_;
  std::string last_explanations_;
};

}  // namespace gpumatrix::server

#include "server/maintenance.hpp"

#include "core/log/log.hpp"
#include "server/farm/worker_id.hpp"

namespace gpumatrix::server {

bool Maintenance::tick() {
  // An error in one task must not stop the others. On a full disk the earlier tasks may throw, and only the
  // last task, which deletes old runs, can free space.
  std::string error_message;
  const auto run_task = [&](const std::function<void()>& task) {
    try {
      task();
    } catch (const std::exception& error) {
      error_message = error.what();
    }
  };
  bool has_more = false;
  run_task([&] {
    // If the server was suspended or stalled, it has not read the workers' latest requests. Renew every
    // lease, so that healthy workers are not dropped as silent.
    const Time now = farm_.now();
    const Duration since_last_tick = now - last_tick_;
    last_tick_ = now;
    if (since_last_tick > farm_.policy().lease / 3) {
      farm_.renew_all_leases();
    }
    has_more = farm_.tick();
  });
  run_task([&] { remove_revoked_workers(); });
  run_task([&] { launch_manager_.step(); });
  run_task([&] { notifier_.step(farm_.now()); });
  run_task([&] { retention_.step(farm_.now()); });
  if (!error_message.empty() && error_message != last_error_) {
    log::error("{}", error_message);
  }
  last_error_ = error_message;
  return has_more;
}

void Maintenance::remove_revoked_workers() {
  const std::int64_t version = store_.tokens.data_version();
  if (version == tokens_version_) {
    return;
  }
  std::vector<WorkerId> revoked;
  for (const auto& [id, worker] : farm_.scheduler().registry().workers()) {
    if (!store_.tokens.is_valid(WorkerIdentity::token_of(id))) {
      revoked.push_back(id);
    }
  }
  for (const WorkerId& id : revoked) {
    farm_.unregister_worker(id, "its worker's token was revoked");
    farm_.worker_watchers().notify(id);
  }
  tokens_version_ = version;
}

}  // namespace gpumatrix::server

#include "worker/gpu/health.hpp"

#include "core/log/log.hpp"

namespace gpumatrix::worker {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

/// How long to wait before retrying a failed probe. The driver may reject a new context while it is still
/// cleaning up after one that crashed.
constexpr Duration retry_delay = 1s;
/// A GPU in quarantine is probed at least this often.
constexpr Duration max_quarantine_interval = 1min;

}  // namespace

void GpuHealth::watch(const std::vector<Gpu>& gpus) {
  probe(gpus, {});
  for (const Gpu& gpu : gpus) {
    watchers_.emplace_back([this, gpu](const std::stop_token& stop) {
      while (wait_until_due(gpu, stop)) {
        const GpuLocks::Guard guard(locks_, {gpu}, stop);
        probe_one(gpu, stop);
      }
    });
  }
}

void GpuHealth::probe(const std::vector<Gpu>& gpus, const std::stop_token& stop) {
  std::vector<std::jthread> probes;
  probes.reserve(gpus.size());
  for (const Gpu& gpu : gpus) {
    probes.emplace_back([&] { probe_one(gpu, stop); });
  }
}

bool GpuHealth::pass_probe_while_shared(const std::vector<Gpu>& gpus, const std::stop_token& stop) const {
  return std::ranges::all_of(
      gpus, [&](const Gpu& gpu) { return check_gpu(gpu, settings_.time_limit, stop).fault.empty(); });
}

std::vector<Quarantine> GpuHealth::quarantined_among(const std::vector<Gpu>& gpus) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Quarantine> quarantined;
  for (const Gpu& gpu : gpus) {
    if (const auto record = records_.find(gpu.uuid);
        record != records_.end() && !record->second.fault.empty()) {
      quarantined.push_back({.uuid = gpu.uuid, .reason = record->second.fault});
    }
  }
  return quarantined;
}

void GpuHealth::probe_one(const Gpu& gpu, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Record previous = records_[gpu.uuid];
  lock.unlock();
  if (stop.stop_requested()) {
    return;
  }
  if (previous.stuck.valid() && previous.stuck.wait_for(0s) != std::future_status::ready) {
    record_result(gpu, {.fault = previous.fault, .exit = {.stuck = previous.stuck}});
    return;
  }
  ProbeResult result = check_gpu(gpu, settings_.time_limit, stop);
  const bool is_new_fault = !result.fault.empty() && previous.fault.empty();
  const bool hung = result.exit.timed_out || result.exit.stuck.valid();
  if (is_new_fault && !hung && !stop.stop_requested()) {
    std::this_thread::sleep_for(retry_delay);
    result = check_gpu(gpu, settings_.time_limit, stop);
  }
  if (!stop.stop_requested()) {
    record_result(gpu, result);
  }
}

void GpuHealth::record_result(const Gpu& gpu, const ProbeResult& result) {
  const bool is_unhealthy = !result.fault.empty();
  const Duration interval =
      is_unhealthy ? std::min(settings_.interval, max_quarantine_interval) : settings_.interval;
  {
    const std::scoped_lock lock(mutex_);
    const Record previous = std::exchange(
        records_[gpu.uuid],
        {.fault = result.fault, .due = SteadyClock::now() + interval, .stuck = result.exit.stuck});
    record_changed_.notify_all();
    if (previous.fault == result.fault) {
      return;
    }
  }
  if (is_unhealthy) {
    log::warning("{} ({}) is in quarantine: {}", gpu.uuid, gpu.model, result.fault);
  } else {
    log::info("{} ({}) is healthy again and has left quarantine", gpu.uuid, gpu.model);
  }
  on_change_();
}

bool GpuHealth::wait_until_due(const Gpu& gpu, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Record& record = records_[gpu.uuid];
  while (!stop.stop_requested() && SteadyClock::now() < record.due) {
    const auto due = record.due;
    record_changed_.wait_until(lock, stop, due, [&] { return record.due != due; });
  }
  return !stop.stop_requested();
}

}  // namespace gpumatrix::worker

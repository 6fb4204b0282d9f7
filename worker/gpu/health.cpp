#include "worker/gpu/health.hpp"

#include "core/log/log.hpp"

namespace gpumatrix::worker {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

/// The driver may refuse a new context while it still clears up after a crashed one.
constexpr Duration second_chance_pause = 1s;
constexpr Duration longest_quarantine_interval = 1min;

}  // namespace

void GpuHealth::watch(const std::vector<Gpu>& gpus) {
  probe(gpus, {});
  for (const Gpu& gpu : gpus) {
    watchers_.emplace_back([this, gpu](const std::stop_token& stop) {
      while (await_due(gpu, stop)) {
        const GpuLocks::Hold hold(locks_, {gpu}, stop);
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

std::vector<Quarantine> GpuHealth::quarantined_among(const std::vector<Gpu>& gpus) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Quarantine> sick;
  for (const Gpu& gpu : gpus) {
    if (const auto record = records_.find(gpu.uuid);
        record != records_.end() && !record->second.fault.empty()) {
      sick.push_back({.uuid = gpu.uuid, .reason = record->second.fault});
    }
  }
  return sick;
}

void GpuHealth::probe_one(const Gpu& gpu, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Record before = records_[gpu.uuid];
  lock.unlock();
  if (stop.stop_requested()) {
    return;
  }
  if (before.stuck.valid() && before.stuck.wait_for(0s) != std::future_status::ready) {
    note(gpu, {.fault = before.fault, .exit = {.stuck = before.stuck}});
    return;
  }
  Checkup checkup = check_gpu(gpu, settings_.time_limit, stop);
  if (!checkup.fault.empty() && before.fault.empty() && !checkup.exit.timed_out &&
      !checkup.exit.stuck.valid() && !stop.stop_requested()) {
    std::this_thread::sleep_for(second_chance_pause);
    checkup = check_gpu(gpu, settings_.time_limit, stop);
  }
  if (!stop.stop_requested()) {
    note(gpu, checkup);
  }
}

void GpuHealth::note(const Gpu& gpu, const Checkup& checkup) {
  const bool is_sick = !checkup.fault.empty();
  const Duration interval =
      is_sick ? std::min(settings_.interval, longest_quarantine_interval) : settings_.interval;
  {
    const std::scoped_lock lock(mutex_);
    const Record before = std::exchange(
        records_[gpu.uuid],
        {.fault = checkup.fault, .due = SteadyClock::now() + interval, .stuck = checkup.exit.stuck});
    noted_.notify_all();
    if (before.fault == checkup.fault) {
      return;
    }
  }
  if (is_sick) {
    log::warning("{} ({}) is in quarantine: {}", gpu.uuid, gpu.model, checkup.fault);
  } else {
    log::info("{} ({}) works again", gpu.uuid, gpu.model);
  }
  on_change_();
}

bool GpuHealth::await_due(const Gpu& gpu, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Record& record = records_[gpu.uuid];
  while (!stop.stop_requested() && SteadyClock::now() < record.due) {
    const auto due = record.due;
    noted_.wait_until(lock, stop, due, [&] { return record.due != due; });
  }
  return !stop.stop_requested();
}

}  // namespace gpumatrix::worker

#include "worker/gpu/gpu_locks.hpp"

#include <algorithm>

namespace gpumatrix::worker {

GpuLocks::Guard::Guard(GpuLocks& locks, std::vector<Gpu> gpus, const std::stop_token& stop, GpuShare share)
    : locks_(locks), gpus_(std::move(gpus)), share_(std::move(share)) {
  std::unique_lock lock(locks_.mutex_);
  const auto has_room = [&] {
    return std::ranges::all_of(gpus_, [&](const Gpu& gpu) { return has_room_on(gpu); });
  };
  if (!locks_.released_.wait(lock, stop, has_room)) {
    return;
  }
  for (Guard* other : locks_.holders_) {
    if (std::ranges::any_of(gpus_, [&](const Gpu& gpu) { return other->holds(gpu); })) {
      other->has_had_company_ = true;
      has_had_company_ = true;
    }
  }
  locks_.holders_.push_back(this);
}

GpuLocks::Guard::~Guard() {
  const std::scoped_lock lock(locks_.mutex_);
  locks_.holders_.remove(this);
  locks_.released_.notify_all();
}

bool GpuLocks::Guard::has_had_company() const {
  const std::scoped_lock lock(locks_.mutex_);
  return has_had_company_;
}

bool GpuLocks::Guard::holds(const Gpu& gpu) const {
  return std::ranges::find(gpus_, gpu.uuid, &Gpu::uuid) != gpus_.end();
}

bool GpuLocks::Guard::has_room_on(const Gpu& gpu) const {
  int count = 0;
  int limit = share_.limit;
  for (const Guard* other : locks_.holders_) {
    if (other->holds(gpu)) {
      ++count;
      limit = other->share_.group == share_.group ? std::min(limit, other->share_.limit) : 1;
    }
  }
  return count == 0 || count < limit;
}

}  // namespace gpumatrix::worker

#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>

#include "core/cuda/gpu_selector.hpp"

namespace gpumatrix::worker {

/// The terms on which a job holds its GPUs.
struct GpuShare {
  /// How many jobs may hold each GPU at once. They must all be in the same `group`.
  int limit = 1;
  std::string group;
};

/// One lock for each of a worker's GPUs. The server frees a GPU as soon as it cancels a job, but that job's
/// processes take a moment to exit. These locks keep the next job off the GPU until they have exited.
class GpuLocks {
public:
  /// Holds the locks of some GPUs for as long as it lives.
  class Guard {
  public:
    /// Waits until all of `gpus` are free or have room under `share`, and locks them. If a stop is requested
    /// first, it locks none.
    Guard(GpuLocks& locks, std::vector<Gpu> gpus, const std::stop_token& stop, GpuShare share = {});
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard();

    /// True if another guard has held one of the GPUs at any time while this one has.
    [[nodiscard]] bool has_had_company() const;

  private:
    [[nodiscard]] bool holds(const Gpu& gpu) const;
    [[nodiscard]] bool has_room_on(const Gpu& gpu) const;

    GpuLocks& locks_;
    std::vector<Gpu> gpus_;
    GpuShare share_;
    bool has_had_company_ = false;
  };

private:
  std::mutex mutex_;
  std::condition_variable_any released_;
  std::list<Guard*> holders_;
};

}  // namespace gpumatrix::worker

#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <stop_token>

#include "core/cuda/gpu_selector.hpp"

namespace gpumatrix::worker {

/// The server frees a GPU the moment that it cancels a job, while that job's processes take a little to
/// die. These locks keep the next job off the card until they have.
class GpuLocks {
public:
  class Hold {
  public:
    /// Waits until all of `gpus` are free, or until a stop is requested; then it holds none.
    Hold(GpuLocks& locks, const std::vector<Gpu>& gpus, const std::stop_token& stop);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold();

  private:
    GpuLocks& locks_;
    std::vector<Gpu> gpus_;
  };

private:
  std::mutex mutex_;
  std::condition_variable_any released_;
  std::set<std::string> held_;
};

}  // namespace gpumatrix::worker

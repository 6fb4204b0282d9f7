#pragma once

#include <map>

#include "core/cuda/gpu_selector.hpp"

namespace gpumatrix::server {

/// Tracks the GPUs that each project holds. A GPU that several of a project's jobs share counts once.
class ProjectGpus {
public:
  void add(const std::string& project, const Gpu& gpu) { ++attempts_[project][gpu.uuid]; }
  void remove(const std::string& project, const Gpu& gpu) {
    auto& gpus = attempts_.at(project);
    if (--gpus.at(gpu.uuid) == 0) {
      gpus.erase(gpu.uuid);
    }
    if (gpus.empty()) {
      attempts_.erase(project);
    }
  }

  [[nodiscard]] int count(const std::string& project) const {
    const auto found = attempts_.find(project);
    return found == attempts_.end() ? 0 : static_cast<int>(found->second.size());
  }
  [[nodiscard]] bool holds(const std::string& project, const Gpu& gpu) const {
    const auto found = attempts_.find(project);
    return found != attempts_.end() && found->second.contains(gpu.uuid);
  }

private:
  /// The number of running attempts, by project and by the GPU's UUID.
  std::map<std::string, std::map<std::string, int>> attempts_;
};

}  // namespace gpumatrix::server

#include "core/prune/generations.hpp"

#include "core/cuda/gpu_facts.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {

std::vector<GenerationPromise> split_by_generation(const Promise& promise) {
  const Promise empty{.driver = promise.driver, .jit = promise.jit};
  std::vector<GenerationPromise> parts;
  for (const Capability gpu : promise.gpus) {
    const GpuFacts* facts = find_gpu(gpu);
    const std::string label = facts == nullptr || facts->is_tegra()
                                  ? formatted("sm{}{}", gpu.major, gpu.minor)
                                  : std::string(facts->generation);
    auto part = std::ranges::find(parts, label, &GenerationPromise::label);
    if (part == parts.end()) {
      part = parts.insert(part, {.label = label, .promise = empty});
    }
    part->promise.gpus.push_back(gpu);
  }
  if (promise.future) {
    if (parts.empty()) {
      parts.push_back({.label = "future", .promise = empty});
    }
    parts.back().promise.future = true;
  }
  return parts;
}

}  // namespace gpumatrix

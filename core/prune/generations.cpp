#include "core/prune/generations.hpp"

#include "core/cuda/gpu_facts.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {

std::vector<GenerationPromise> split_by_generation(const Promise& promise) {
  const Promise empty{.driver = promise.driver, .jit = promise.jit};
  std::vector<GenerationPromise> parts;
  Promise* newest = nullptr;
  for (const Capability gpu : promise.gpus) {
    const GpuFacts* facts = find_gpu(gpu);
    const std::string label = facts == nullptr || facts->is_tegra()
                                  ? formatted("sm{}{}", gpu.major, gpu.minor)
                                  : std::string(facts->generation);
    const auto known = std::ranges::find(parts, label, &GenerationPromise::label);
    newest = known != parts.end()
                 ? &known->promise
                 : &parts.emplace_back(GenerationPromise{.label = label, .promise = empty}).promise;
    newest->gpus.push_back(gpu);
  }
  if (promise.future) {
    if (newest == nullptr) {
      newest = &parts.emplace_back(GenerationPromise{.label = "future", .promise = empty}).promise;
    }
    newest->future = true;
  }
  return parts;
}

}  // namespace gpumatrix

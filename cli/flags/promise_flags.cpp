#include "cli/flags/promise_flags.hpp"

#include "core/cuda/toolkit_facts.hpp"

namespace gpumatrix::cli {

void PromiseFlags::declare(Command& command) {
  command.option("--gpu", "GPU", &gpus, "A generation, generation+, sm_NN or product that it must run on");
  command.option("--driver", "VERSION", &driver, "The oldest driver (default: any)");
  command.flag("--future", future, "It must run on GPUs that do not exist yet");
}

Promise PromiseFlags::promise(Platform platform) const {
  std::vector<GpuGroup> groups;
  for (const std::string& list : gpus) {
    std::ranges::move(parse_promised_gpus(list), std::back_inserter(groups));
  }
  return {.gpus = capabilities_in(groups, platform),
          .future = future,
          .driver = driver.empty() ? std::nullopt : std::optional(parse_oldest_driver(driver))};
}

}  // namespace gpumatrix::cli

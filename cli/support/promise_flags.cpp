#include "cli/support/promise_flags.hpp"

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
    for (const std::string& name : split_gpu_names(list)) {
      std::ranges::move(parse_gpu_name(name), std::back_inserter(groups));
    }
  }
  return {.gpus = capabilities_in(groups, platform),
          .future = future,
          .driver = driver.empty() ? std::nullopt : std::optional(parse_oldest_driver(driver))};
}

TableCell outcome_cell(Outcome outcome) {
  switch (outcome) {
    case Outcome::native:
      return {.text = "native", .tone = Tone::good};
    case Outcome::jit:
      return {.text = "JIT", .tone = Tone::caution};
    case Outcome::no_device_code:
      return {.text = "no device code", .tone = Tone::quiet};
    default:
      return {.text = name_of(outcome), .tone = Tone::bad};
  }
}

}  // namespace gpumatrix::cli

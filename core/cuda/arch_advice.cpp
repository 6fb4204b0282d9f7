#include "core/cuda/arch_advice.hpp"

#include "core/cuda/gpu_facts.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix {
namespace {

Image image_of(CodeKind kind, Arch arch, const ToolkitFacts& toolkit) {
  return {.kind = kind,
          .arch = arch,
          .ptx = toolkit.ptx,
          .zstd = kind == CodeKind::ptx && toolkit.compresses_ptx_with_zstd};
}

/// Returns the toolkit's newest code of one kind that runs on a GPU. Archs with a suffix are not considered,
/// because only code that was written for them needs them.
std::optional<Image> newest_code_for(const std::optional<Capability>& gpu, CodeKind kind,
                                     const ToolkitFacts& toolkit) {
  for (const Arch arch : std::views::reverse(toolkit.archs)) {
    Image image = image_of(kind, arch, toolkit);
    const GpuFacts* facts = find_gpu(arch.capability);
    const bool is_tegra_ptx = kind == CodeKind::ptx && facts != nullptr && facts->is_tegra();
    if (arch.scope == Arch::Scope::plain && !is_tegra_ptx &&
        choose_target({&image, 1}, {.capability = gpu})) {
      return image;
    }
  }
  return std::nullopt;
}

}  // namespace

ArchAdvice advise_archs(const ToolkitFacts& toolkit, const Promise& promise) {
  std::vector<Image> cubins;
  std::optional<Image> ptx;
  // The GPUs are in ascending order, and code for one GPU also serves the later ones that it can.
  for (const Capability gpu : promise.gpus) {
    if (choose_target(cubins, {.capability = gpu})) {
      continue;
    }
    if (const auto cubin = newest_code_for(gpu, CodeKind::cubin, toolkit)) {
      cubins.push_back(*cubin);
    } else if (!ptx) {
      ptx = newest_code_for(gpu, CodeKind::ptx, toolkit);
      if (!ptx) {
        throw InputError(formatted("CUDA {} cannot build for {}", toolkit.release.text(),
                                   describe_devices({{.capability = gpu}})),
                         "use an older toolkit for that GPU");
      }
    }
  }
  if (promise.future && !ptx) {
    ptx = newest_code_for(cubins.empty() ? std::nullopt : std::optional(cubins.back().arch.capability),
                          CodeKind::ptx, toolkit);
  }
  std::vector<Image> images = cubins;
  if (ptx) {
    images.push_back(*ptx);
  }

  ArchAdvice advice;
  std::ranges::transform(images, std::back_inserter(advice.targets), &Image::target);
  for (const Device& device : promise.devices()) {
    const Compatibility result = check_compatibility(images, toolkit.oldest_driver, device);
    if (!can_run(result.outcome) || !result.chosen) {
      throw InputError(formatted("code from CUDA {} cannot run on {}, because {}", toolkit.release.text(),
                                 describe_devices({device}), result.reason),
                       "use another toolkit, or raise --driver");
    }
    advice.served_by.push_back(*result.chosen);
  }
  return advice;
}

}  // namespace gpumatrix

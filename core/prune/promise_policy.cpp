#include "core/prune/promise_policy.hpp"

#include "core/binary/audit/device_audit.hpp"
#include "core/cuda/driver_support.hpp"
#include "core/cuda/toolkit_facts.hpp"
#include "core/cuda/windows_drivers.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// True if the image is one of `targets`, or differs from one only in a suffix. A fatbin with both sm_90 and
/// sm_90a keeps both, because NVIDIA does not document which of them each driver prefers.
bool is_variant_of_any(const Image& image, const Targets& targets) {
  return std::ranges::any_of(targets, [&](const Target& target) {
    return target.kind == image.kind && target.arch.capability == image.arch.capability;
  });
}

/// Throws InputError if a promised driver can load the fatbin now, but cannot read zstd.
void require_zstd_support(const Fatbin& fatbin, const Promise& promise, bool is_windows) {
  const DriverVersion needed =
      is_windows ? windows_driver_for(first_driver_with_zstd()) : first_driver_with_zstd();
  for (const Capability gpu : promise.gpus) {
    const Compatibility now = fatbin.compatibility_with({.capability = gpu, .is_windows = is_windows});
    if (!can_run(now.outcome)) {
      continue;
    }
    const DriverRange range = drivers_supporting(gpu);
    if (range.last && range.last->older_than(needed)) {
      throw InputError(
          formatted("its code cannot be recompressed, because no driver for {} reads zstd", gpu.sm_name()),
          "do not recompress it, or stop supporting that GPU");
    }
    const auto oldest = later_driver(later_driver(promise.driver, now.minimum_driver), range.first);
    if (!oldest || oldest->older_than(needed)) {
      throw InputError(
          formatted("its code cannot be recompressed, because zstd needs driver {}, and it must run "
                    "on {} with {}",
                    needed.text(), gpu.sm_name(), oldest ? "driver " + oldest->text() : "any driver"),
          formatted("do not recompress it, or raise the oldest supported driver to {}", needed.text()));
    }
  }
}

}  // namespace

ImageSelection PromisePolicy::select(const std::string& /*name*/, Binary& binary) const {
  const Promise& promise = promise_for(binary);
  // The device linker needs the same archs from every object, so all fatbins of an unlinked file keep the
  // same.
  const Targets shared = binary.is_linked() ? Targets() : targets_to_keep(binary, promise);
  ImageSelection selection;
  for (std::size_t index = 0; index < binary.fatbins().size(); ++index) {
    const Fatbin& fatbin = binary.fatbins()[index];
    const Targets used = binary.is_linked() ? targets_in_use(fatbin, promise) : shared;
    FatbinChoice& choice = selection.emplace_back();
    for (const StoredImage& image : fatbin.images) {
      choice.keeps.push_back(!image.code ||
                             (goal_.keep.empty() ? is_variant_of_any(*image.code, used)
                                                 : contains(goal_.keep, image.code->target())));
    }
    if (!fatbin.images.empty() && !contains(choice.keeps, true) && must_stay_recognizable(binary, index)) {
      const auto smallest = std::ranges::min_element(fatbin.images, {}, &StoredImage::stored_bytes);
      choice.keeps[static_cast<std::size_t>(smallest - fatbin.images.begin())] = true;
    }
    // The device linker of an older toolkit cannot read zstd.
    const bool awaits_linker = fatbin.relocatable && !binary.is_linked();
    choice.recompress = goal_.recompress && !awaits_linker && !is_from_toolkit(fatbin);
    if (choice.recompress) {
      require_zstd_support(fatbin, promise, binary.is_windows());
    }
  }
  return selection;
}

bool PromisePolicy::has_wanted_code(Binary& binary) const {
  const Promise& promise = promise_for(binary);
  return std::ranges::any_of(binary.fatbins(), [&](const Fatbin& fatbin) {
    const auto is_listed = [&](const Image& image) { return contains(goal_.keep, image.target()); };
    return !targets_in_use(fatbin, promise).empty() || std::ranges::any_of(fatbin.code(), is_listed);
  });
}

std::optional<PruneLoss> PromisePolicy::find_loss(Binary& before, Binary& after) const {
  return find_prune_loss(before, after, promise_for(before));
}

const Promise& PromisePolicy::promise_for(const Binary& binary) const {
  return goal_.sbsa_promise && contains(binary.machines(), EM_AARCH64) ? *goal_.sbsa_promise : goal_.promise;
}

bool PromisePolicy::is_from_toolkit(const Fatbin& fatbin) const {
  return goal_.toolkit != nullptr && goal_.toolkit->find(fatbin) != nullptr;
}

/// The audit cannot tell what an empty fatbin was, so it reports one as missing code. This returns true for
/// the fatbins that the audit treats differently, which therefore keep one image even if no GPU needs it.
bool PromisePolicy::must_stay_recognizable(Binary& binary, std::size_t fatbin) const {
  return binary.fatbins()[fatbin].is_device_linked || is_from_toolkit(binary.fatbins()[fatbin]) ||
         !binary.symbols(fatbin).defines_code() || all_kernels_match(binary, fatbin, goal_.allow_partial);
}

}  // namespace gpumatrix

#include "core/binary/audit/prune_plan.hpp"

#include "core/binary/device/kernel_names.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// Returns each promised GPU on the oldest promised driver, and again with no driver specified. Users may
/// have a newer driver, so a cubin or PTX that only a newer driver can load must be kept too.
std::vector<Device> devices_on_every_driver(const Promise& promise) {
  std::vector<Device> devices = promise.devices();
  if (promise.driver) {
    for (const Capability gpu : promise.gpus) {
      devices.push_back({.capability = gpu});
    }
  }
  return devices;
}

}  // namespace

Targets targets_in_use(const Fatbin& fatbin, const Promise& promise) {
  Targets targets;
  for (const Device& device : devices_on_every_driver(promise)) {
    if (const auto chosen = fatbin.compatibility_with(device).chosen) {
      add_unique(targets, *chosen);
    }
  }
  return targets;
}

Targets targets_to_keep(Binary& binary, const Promise& promise) {
  Targets targets;
  for (const Fatbin& fatbin : binary.fatbins()) {
    for (const Target& target : targets_in_use(fatbin, promise)) {
      add_unique(targets, target);
    }
  }
  sort_targets(targets);
  return targets;
}

std::optional<PruneLoss> find_prune_loss(Binary& before, Binary& after, const Promise& promise) {
  const auto location = [](const Fatbin& fatbin) { return std::pair(fatbin.object, fatbin.relocatable); };
  if (!std::ranges::equal(before.fatbins(), after.fatbins(), {}, location, location)) {
    throw InputError(formatted("the file has {} before pruning and {} after, so the two cannot be compared",
                               count_of(before.fatbins().size(), "fatbin"), after.fatbins().size()));
  }
  std::vector<Device> lost;
  std::optional<std::size_t> example;
  std::string reason;
  Targets missing;
  for (const Device& device : devices_on_every_driver(promise)) {
    for (std::size_t index = 0; index < before.fatbins().size(); ++index) {
      const Compatibility unpruned = before.fatbins()[index].compatibility_with(device);
      const Compatibility pruned = after.fatbins()[index].compatibility_with(device);
      const bool worse =
          (can_run(unpruned.outcome) && !can_run(pruned.outcome)) ||
          (promise.is_kept_by(unpruned.outcome, device) && !promise.is_kept_by(pruned.outcome, device));
      if (!worse || !unpruned.chosen ||
          (contains(missing, *unpruned.chosen) && contains(lost, Device{.capability = device.capability})) ||
          !before.symbols(index).defines_code()) {
        continue;
      }
      add_unique(lost, Device{.capability = device.capability});
      add_unique(missing, *unpruned.chosen);
      if (!example) {
        example = index;
        reason = pruned.outcome == Outcome::jit ? "no usable cubin is left, and JIT is not allowed"
                                                : pruned.reason;
      }
    }
  }
  if (!example) {
    return std::nullopt;
  }
  sort_targets(missing);
  const std::string& object = before.fatbins()[*example].object;
  const std::string symbols = describe_symbols(before.symbols(*example));
  return PruneLoss{.description = formatted("{}: {}{}{}", describe_devices(lost),
                                            object.empty() ? "" : formatted("in {}, ", object), reason,
                                            symbols.empty() ? "" : formatted("; {} would fail", symbols)),
                   .missing = missing};
}

}  // namespace gpumatrix

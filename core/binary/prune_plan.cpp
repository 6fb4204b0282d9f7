#include "core/binary/prune_plan.hpp"

#include "core/binary/audit.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// Users have every driver from the promised one on, so what works only on a later one counts too.
std::vector<Device> devices_on_every_driver(const Promise& promise) {
  std::vector<Device> devices = promise.devices();
  for (const Capability gpu : promise.driver ? promise.gpus : std::vector<Capability>()) {
    devices.push_back({.capability = gpu});
  }
  return devices;
}

}  // namespace

Targets targets_to_keep(Binary& binary, const Promise& promise) {
  Targets targets;
  for (const Device& device : devices_on_every_driver(promise)) {
    for (const Fatbin& fatbin : binary.fatbins()) {
      if (const auto chosen = fatbin.on(device).chosen) {
        add_unique(targets, *chosen);
      }
    }
  }
  sort_targets(targets);
  return targets;
}

std::optional<PruneLoss> find_loss(Binary& before, Binary& after, const Promise& promise) {
  const auto place = [](const Fatbin& fatbin) { return std::pair(fatbin.object, fatbin.relocatable); };
  if (!std::ranges::equal(before.fatbins(), after.fatbins(), {}, place, place)) {
    throw InputError(formatted("it has {} before pruning and {} after, so the two cannot be compared",
                               count_of(before.fatbins().size(), "fatbin"), after.fatbins().size()));
  }
  std::vector<Device> lost;
  std::optional<std::size_t> example;
  std::string why;
  Targets missing;
  for (const Device& device : devices_on_every_driver(promise)) {
    for (std::size_t index = 0; index < before.fatbins().size(); ++index) {
      const Compatibility was = before.fatbins()[index].on(device);
      const Compatibility is = after.fatbins()[index].on(device);
      const bool worse = (runs(was.outcome) && !runs(is.outcome)) ||
                         (promise.is_kept_by(was.outcome, device) && !promise.is_kept_by(is.outcome, device));
      if (!worse || !was.chosen ||
          (contains(missing, *was.chosen) && contains(lost, Device{.capability = device.capability})) ||
          !before.symbols(index).matter()) {
        continue;
      }
      add_unique(lost, Device{.capability = device.capability});
      add_unique(missing, *was.chosen);
      if (!example) {
        example = index;
        why =
            is.outcome == Outcome::jit ? "it has no cubin left for that, and JIT is not allowed" : is.reason;
      }
    }
  }
  if (!example) {
    return std::nullopt;
  }
  sort_targets(missing);
  const std::string& object = before.fatbins()[*example].object;
  const std::string symbols = describe_symbols(before.symbols(*example));
  return PruneLoss{.what = formatted("{}: {}{}{}", describe_devices(lost),
                                     object.empty() ? "" : formatted("in {}, ", object), why,
                                     symbols.empty() ? "" : formatted("; {} would fail", symbols)),
                   .missing = missing};
}

}  // namespace gpumatrix

#pragma once

#include "core/matrix/entry.hpp"

// Where an entry will run, from the matrix alone.

namespace gpumatrix {

/// By default: the GPUs of the entry's pools, on its toolkit's own driver.
Promise promise_of(const Entry& entry);

/// Judges `targets` as the entry's toolkit would build and compress them.
class PlannedCode {
public:
  PlannedCode(const CudaVersion& cuda, std::optional<Compression> compress, const Targets& targets);
  PlannedCode(const Entry& entry, const Targets& targets)
      : PlannedCode(entry.axes.cuda, entry.compress, targets) {}

  [[nodiscard]] Compatibility on(const Device& device) const { return judge(images_, floor_, device); }
  /// The devices of the promise on which it breaks it.
  [[nodiscard]] std::vector<Device> breaches(const Promise& promise) const;
  /// The oldest driver on which it runs on all those GPUs of the promise that it can run on at all.
  [[nodiscard]] std::optional<DriverVersion> minimum_driver(const Promise& promise) const;

private:
  std::vector<Image> images_;
  DriverVersion floor_;
};

/// The capabilities of `pool` that the entry's PTX can serve. Forcing JIT on any other proves nothing.
std::vector<Capability> jit_capabilities(const Entry& entry, const Pool& pool);

}  // namespace gpumatrix

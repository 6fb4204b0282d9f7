#pragma once

#include <vector>

#include "core/cuda/compatibility.hpp"
#include "core/cuda/gpu_selector.hpp"
#include "core/cuda/host.hpp"

namespace gpumatrix {

/// Where a build is said to run, with every default filled in.
struct Promise {
  /// Ascending.
  std::vector<Capability> gpus;
  /// GPUs that do not exist yet, on any driver that they need.
  bool future = false;
  /// The oldest driver; empty for any.
  std::optional<DriverVersion> driver;
  /// If false, each of `gpus` needs a cubin.
  bool jit = true;

  [[nodiscard]] std::vector<Device> devices() const;
  [[nodiscard]] bool is_kept_by(Outcome outcome, const Device& device) const {
    return outcome == Outcome::native || (outcome == Outcome::jit && (jit || !device.capability));
  }
};

/// Every GPU in the table, oldest first, and then the future; each on any driver.
const std::vector<Device>& known_devices();

/// Ascending. On x86_64, a generation leaves out its Arm-only chips.
std::vector<Capability> capabilities_in(const std::vector<GpuGroup>& groups, Platform platform);

/// "Ampere (sm_86), Blackwell (sm_100, sm_120) and future GPUs".
std::string describe_devices(const std::vector<Device>& devices);

/// Works out the oldest driver from which a build runs on all of some devices.
class MinimumDriver {
public:
  void add(const Device& device, const std::optional<DriverVersion>& needed);
  [[nodiscard]] std::optional<DriverVersion> get() const {
    return binding_ ? later_driver(binding_, lowest_) : lowest_;
  }

private:
  /// The highest need that is above its GPU's own first driver. Other needs shut no user out.
  std::optional<DriverVersion> binding_;
  std::optional<DriverVersion> lowest_;
};

}  // namespace gpumatrix

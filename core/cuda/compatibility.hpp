#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/cuda/arch.hpp"
#include "core/cuda/version.hpp"
#include "core/text/enum_names.hpp"

// The one rule for where code runs. Check, audit and prune all call judge().

namespace gpumatrix {

/// One piece of a fatbin, whether planned by a matrix or found in a file.
struct Image {
  CodeKind kind = CodeKind::cubin;
  Arch arch;
  /// For PTX: its ISA version.
  PtxVersion ptx;
  bool zstd = false;

  [[nodiscard]] Target target() const { return {.kind = kind, .arch = arch, .source = arch}; }
  bool operator==(const Image&) const = default;
};

/// A GPU with a driver.
struct Device {
  /// Empty for a GPU that does not exist yet.
  std::optional<Capability> capability;
  /// Empty for whichever driver the code needs. A GPU that this driver does not support is judged on the
  /// nearest driver that does.
  std::optional<DriverVersion> driver;
  /// As under CUDA_FORCE_PTX_JIT=1.
  bool force_jit = false;

  /// "sm_90" or "future".
  [[nodiscard]] std::string name() const { return capability ? capability->sm_name() : "future"; }
  bool operator==(const Device&) const = default;
};

/// From best to worst. judge() gives no `partial`, which takes several fatbins, and no `no_device_code`.
enum class Outcome : std::uint8_t { native, jit, unknown, partial, fails, no_device_code };
BOOST_DESCRIBE_ENUM(Outcome, native, jit, unknown, partial, fails, no_device_code)

inline bool runs(Outcome outcome) {
  return outcome == Outcome::native || outcome == Outcome::jit;
}

struct Compatibility {
  enum class Obstacle : std::uint8_t { none, no_image, tegra, old_driver, compression, new_ptx };

  Outcome outcome = Outcome::fails;
  Obstacle obstacle = Obstacle::none;
  /// Why, in words that follow "because".
  std::string reason;
  /// The image that the driver picks, whether or not it can then use it.
  std::optional<Target> chosen;
  /// The oldest driver that can use it, leaving aside which drivers support the GPU.
  std::optional<DriverVersion> minimum_driver;
};

/// Whether one fatbin's images run on a device. `toolkit_floor` is the oldest driver of the toolkit that
/// built them, if that is known.
Compatibility judge(std::span<const Image> images, const std::optional<DriverVersion>& toolkit_floor,
                    const Device& device);

/// The driver that judge() takes a device to have; empty for whichever the code needs.
std::optional<DriverVersion> judged_driver(const Device& device);

/// The later of two drivers, either of which may be absent.
std::optional<DriverVersion> later_driver(const std::optional<DriverVersion>& left,
                                          const std::optional<DriverVersion>& right);

}  // namespace gpumatrix

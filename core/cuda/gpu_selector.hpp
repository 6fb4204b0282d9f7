#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/cuda/arch.hpp"
#include "core/cuda/version.hpp"

namespace gpumatrix {

/// A GPU as its driver describes it.
struct Gpu {
  std::string uuid;
  std::string model;
  Capability capability;
  std::int64_t memory_bytes = 0;
  /// The version of the user-mode driver library (libcuda) that programs load.
  DriverVersion driver;
  /// The version of the kernel module, if it differs from `driver`, as it does with a cuda-compat package.
  std::optional<DriverVersion> kernel_driver;
  /// The path of the driver library on the GPU's machine.
  std::string driver_library;
  /// The GPU's index in nvidia-smi, or nullopt if it is unknown, as for a MIG instance.
  std::optional<int> index;

  bool operator==(const Gpu&) const = default;
};

/// The compute capabilities that one GPU name refers to, such as 8.0 and 8.6 for "ampere". They have the same
/// major version, so one cubin can run on all of them.
struct GpuGroup {
  std::string name;
  std::vector<Capability> capabilities;
  /// The product name as the user wrote it, such as "A100". It is empty if the user named a GPU generation or
  /// a compute capability instead.
  std::string product;

  bool operator==(const GpuGroup&) const = default;
};

/// Parses a GPU generation (`hopper`), a compute capability (`sm_86`) or a product name (`A100`). A trailing
/// `+` adds all newer GPUs. `blackwell` gives two groups, because it spans the major versions 10 and 12.
/// Throws InputError for an unknown name.
std::vector<GpuGroup> parse_gpu_name(std::string_view text);

/// Splits a list of GPU names at commas and semicolons. Spaces separate names too, except within a product
/// name such as "RTX 4090" or "H100 PCIe".
std::vector<std::string> split_gpu_names(std::string_view list);

/// Parses the list of GPUs that a build must run on, such as the value of `supports.gpus`. Throws InputError
/// for an unknown name, or if a second GPU seems to follow a product name without a comma.
std::vector<GpuGroup> parse_promised_gpus(std::string_view list);

/// The requirements that a pool sets for the GPUs that run its tests.
struct GpuSelector {
  GpuGroup group;
  /// The number of GPUs. It is 0 for the pool `none`, whose tests run without a GPU.
  int count = 1;
  /// The least memory that each GPU must have, as advertised, or 0 for any. A GPU may report a little less.
  std::int64_t memory_bytes = 0;
  std::optional<VersionRange> driver;

  /// Returns the selectors of the pools `any` and `none`. Their groups list no capabilities.
  static GpuSelector any() { return {.group = {.name = "any"}}; }
  static GpuSelector none() { return {.group = {.name = "none"}, .count = 0}; }
  /// True if a GPU of any compute capability will do.
  [[nodiscard]] bool is_any() const { return group.capabilities.empty() && group.name == "any"; }
  [[nodiscard]] bool is_none() const { return count == 0; }

  /// True if `gpu` meets the requirements. The caller checks that `count` such GPUs are available.
  [[nodiscard]] bool matches(const Gpu& gpu) const;
  /// True if some GPU might match both selectors, judging by their compute capabilities and products.
  [[nodiscard]] bool may_overlap(const GpuSelector& other) const;
  /// Returns a description such as "2 GPUs of type A100 (sm_80) with 40.0 GB on driver <550".
  [[nodiscard]] std::string describe() const;

  bool operator==(const GpuSelector&) const = default;
};

}  // namespace gpumatrix

#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpumatrix {

/// A GPU's compute capability.
struct Capability {
  int major = 0;
  int minor = 0;

  static constexpr Capability from_number(int number) { return {.major = number / 10, .minor = number % 10}; }
  /// "8.6" or "86".
  static std::optional<Capability> parse(std::string_view text);

  /// "8.6".
  [[nodiscard]] std::string text() const;
  /// "sm_86".
  [[nodiscard]] std::string sm_name() const;

  auto operator<=>(const Capability&) const = default;
};

/// What nvcc compiles for: a capability, perhaps narrowed by the suffix `a` or `f`.
struct Arch {
  enum class Scope : std::uint8_t { plain, specific, family };

  Capability capability;
  Scope scope = Scope::plain;

  /// "90", "9.0", "90a", "10.0f".
  static std::optional<Arch> parse(std::string_view text);

  /// "90a".
  [[nodiscard]] std::string text() const;
  /// "9.0a".
  [[nodiscard]] std::string dotted() const;

  auto operator<=>(const Arch&) const = default;
};

enum class CodeKind : std::uint8_t { cubin, ptx };

/// One image that a build asks nvcc for.
struct Target {
  CodeKind kind = CodeKind::cubin;
  Arch arch;
  /// The virtual arch that it is compiled from. Only `-gencode` can make this differ from `arch`.
  Arch source;

  static Target cubin(Arch arch) { return {.kind = CodeKind::cubin, .arch = arch, .source = arch}; }
  static Target ptx(Arch arch) { return {.kind = CodeKind::ptx, .arch = arch, .source = arch}; }
  /// "sm_90a" or "compute_90".
  static std::optional<Target> parse(std::string_view text);

  [[nodiscard]] std::string text() const;

  bool operator==(const Target&) const = default;
};

using Targets = std::vector<Target>;

/// Cubins before PTX, each ascending.
void sort_targets(Targets& targets);

}  // namespace gpumatrix

#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Decides where the fatbins of an ELF file go after pruning, so that their unused space forms one gap.

namespace gpumatrix {

inline constexpr std::uint64_t fatbin_alignment = 8;

/// A fatbin to be placed.
struct PackedFatbin {
  std::uint64_t address = 0;
  /// The space that the fatbin needs from now on.
  std::uint64_t size = 0;
  bool is_movable = false;

  bool operator==(const PackedFatbin&) const = default;
};

/// The address range of a fatbin section, and its fatbins in ascending order.
struct PackedSection {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::vector<PackedFatbin> fatbins;
  /// True if the next section in the list follows this one in the file, with only padding between them.
  bool touches_next = false;
  /// False if `start` must stay as it is.
  bool can_move_start = true;

  bool operator==(const PackedSection&) const = default;
};

/// The new layout of a file's fatbin sections.
struct Packing {
  std::vector<PackedSection> sections;
  /// The addresses that no section uses any more.
  std::uint64_t gap_start = 0;
  std::uint64_t gap_end = 0;

  [[nodiscard]] std::uint64_t gap_size() const { return gap_end - gap_start; }
};

/// Returns the layout with the largest gap. A section cannot span a gap, so the gap is at the start of one
/// section, at the end of one, or between two that touch. Fatbins keep their order, and those of the other
/// sections keep their addresses.
Packing pack_sections(std::span<const PackedSection> sections);

}  // namespace gpumatrix

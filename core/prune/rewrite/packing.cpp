#include "core/prune/rewrite/packing.hpp"

#include <ranges>

namespace gpumatrix {
namespace {

/// Moves the fatbins toward the section's start, and ends the section after the last one.
PackedSection pack_down(PackedSection section) {
  section.end = section.start;
  for (PackedFatbin& fatbin : section.fatbins) {
    if (fatbin.is_movable) {
      fatbin.address = (section.end + fatbin_alignment - 1) / fatbin_alignment * fatbin_alignment;
    }
    section.end = fatbin.address + fatbin.size;
  }
  return section;
}

/// Moves the fatbins toward the section's end, and starts the section at the first one.
PackedSection pack_up(PackedSection section) {
  section.start = section.end;
  for (PackedFatbin& fatbin : std::views::reverse(section.fatbins)) {
    if (fatbin.is_movable) {
      fatbin.address = (section.start - fatbin.size) / fatbin_alignment * fatbin_alignment;
    }
    section.start = fatbin.address;
  }
  return section;
}

}  // namespace

Packing pack_sections(std::span<const PackedSection> sections) {
  const Packing unchanged{.sections = std::vector(sections.begin(), sections.end())};
  Packing best = unchanged;
  const auto consider = [&](const Packing& packing) {
    if (packing.gap_size() > best.gap_size()) {
      best = packing;
    }
  };
  for (std::size_t index = 0; index < sections.size(); ++index) {
    Packing tail = unchanged;
    tail.sections[index] = pack_down(sections[index]);
    tail.gap_start = tail.sections[index].end;
    tail.gap_end = sections[index].end;
    consider(tail);

    if (const std::size_t next = index + 1; sections[index].touches_next && sections[next].can_move_start) {
      tail.sections[next] = pack_up(sections[next]);
      tail.gap_end = tail.sections[next].start;
      consider(tail);
    }
    if (sections[index].can_move_start) {
      Packing head = unchanged;
      head.sections[index] = pack_up(sections[index]);
      head.gap_start = sections[index].start;
      head.gap_end = head.sections[index].start;
      consider(head);
    }
  }
  return best;
}

}  // namespace gpumatrix

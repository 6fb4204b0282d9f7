#pragma once

#include <stdexcept>

#include "core/binary/object/elf.hpp"

namespace gpumatrix {

/// Thrown if a file's layout does not allow the space that pruning frees to be cut out. what() is the reason,
/// phrased to follow the word "because".
class CannotShrink : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A range of file offsets that pruning has freed, and how many of its bytes are removed from the file.
struct Cut {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t removed = 0;

  /// Returns the new value of a file offset that is not inside the range.
  [[nodiscard]] std::uint64_t moved(std::uint64_t offset) const {
    return offset >= end ? offset - removed : offset;
  }
  /// True if a part of the file overlaps the range, or is empty and lies inside it.
  [[nodiscard]] bool overlaps(std::uint64_t offset, std::uint64_t size) const {
    return offset < end && offset + size > start;
  }
};

/// Reads the program header table of the ELF file in `file`. Throws CorruptFile.
std::vector<Elf64_Phdr> read_segments(const Elf& elf, const Bytes& file);

/// Returns a program header table of the same length that maps everything outside `cut` to the same addresses
/// as before. `sections` is the section table, with the fatbin sections already narrowed but with no offset
/// moved yet.
///
/// The loaded segment that contains the cut is split in two. The table cannot grow, because GNU strip
/// corrupts a file whose table has been moved, so the second part takes the entry of a segment of notes. The
/// loader does not read those, except for the one at `property_note_offset`. Throws CannotShrink.
std::vector<Elf64_Phdr> cut_segments(std::vector<Elf64_Phdr> segments,
                                     const std::vector<Elf64_Shdr>& sections, const Cut& cut,
                                     std::optional<std::uint64_t> property_note_offset);

}  // namespace gpumatrix

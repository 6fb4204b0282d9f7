#pragma once

#include <vector>

#include "core/binary/object/bytes.hpp"

namespace gpumatrix {

/// The size of the header before each member of a static library, and the place of the member's size in it.
inline constexpr std::uint64_t ar_header_bytes = 60;
inline constexpr std::uint64_t ar_size_field = 48;
inline constexpr std::uint64_t ar_size_field_bytes = 10;

/// The part of a GNU static library's symbol index that says which member defines each symbol.
struct ArchiveIndex {
  /// Where `members` is stored.
  Bytes table;
  /// The size of each number in the table.
  std::size_t width = 0;
  /// For each symbol, the position of its member's header.
  std::vector<std::uint64_t> members;

  /// Returns `members` as they are stored.
  [[nodiscard]] std::string encode() const;
};

/// Reads the index of a static library. It is empty if the library has no GNU index. Throws CorruptFile.
ArchiveIndex read_archive_index(const Bytes& file);

}  // namespace gpumatrix

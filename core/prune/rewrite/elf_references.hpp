#pragma once

#include <optional>

#include "core/binary/object/elf.hpp"

// Finds everything in an ELF file's tables that holds the address of a fatbin. In an object file, an address
// is an offset in a section.

namespace gpumatrix {

/// A section of fatbins in an ELF file.
struct FatbinSection {
  /// The index in the file's section table.
  std::size_t index = 0;
  Elf64_Shdr header{};
  Bytes bytes;
  /// All fatbins of the section in ascending order, including empty ones.
  std::vector<Bytes> fatbins;

  [[nodiscard]] std::uint64_t address_of(std::size_t fatbin) const {
    return header.sh_addr + (fatbins[fatbin].position() - bytes.position());
  }
  /// Returns the index of the fatbin that contains an address, if any does.
  [[nodiscard]] std::optional<std::size_t> fatbin_at(std::uint64_t address) const;
};

/// Returns the file's non-empty fatbin sections. Throws CorruptFile.
std::vector<FatbinSection> read_fatbin_sections(const Elf& elf);

/// A relocation or a symbol that points into a fatbin section.
struct FatbinReference {
  /// What the reference is for, which decides whether the fatbin can move.
  enum class Kind : std::uint8_t {
    /// The pointer that the host code passes to the CUDA runtime. The runtime reads the fatbin's size from
    /// its header, so nothing else depends on the fatbin's place or size.
    registration,
    /// A local symbol or debug information, which only tools read.
    label,
    /// The symbol that stands for the start of the section.
    section_start,
    /// Anything else. The program may then also know the fatbin's size.
    unknown,
  };

  Kind kind = Kind::unknown;
  /// The index in the list of fatbin sections.
  std::size_t section = 0;
  std::uint64_t address = 0;
  /// The positions in the file of the 64-bit fields that hold `address`.
  std::vector<std::uint64_t> fields;
};

/// Returns the references to `sections`, in the order of the file's tables. Throws CorruptFile.
std::vector<FatbinReference> find_fatbin_references(const Elf& elf,
                                                    const std::vector<FatbinSection>& sections);

}  // namespace gpumatrix

#pragma once

#include <set>

#include "core/binary/object/elf.hpp"

namespace gpumatrix {

/// Returns the positions in the file of the fatbins of device-linked code, in a linked file's fatbin section.
std::set<std::uint64_t> find_device_linked_fatbins(const Elf& elf, const Elf::Section& fatbins);

/// Returns the parts of a linked file's fatbin section, without the empty fatbins that the device linker
/// wrote. nvcc adds a fatbin of device-linked code to every program that it links, and that fatbin is empty
/// if the program has only PTX. Unlike a fatbin that pruning has emptied, it does not stand for any missing
/// code.
std::vector<Bytes> without_empty_link_stubs(const Bytes& fatbins,
                                            const std::set<std::uint64_t>& device_linked);

}  // namespace gpumatrix

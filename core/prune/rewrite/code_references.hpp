#pragma once

#include <set>

#include "core/binary/object/bytes.hpp"

namespace gpumatrix {

/// Returns those of `addresses` that the machine code in `code` computes relative to its own place. A linked
/// file has no relocation for such an address, so what it points to must not move. `machine` is EM_X86_64 or
/// EM_AARCH64, and `code_address` is the address of the first byte of `code`. The code is not disassembled,
/// so bytes that only look like such an instruction count too.
std::set<std::uint64_t> find_addresses_in_code(const Bytes& code, std::uint64_t code_address,
                                               std::uint16_t machine,
                                               const std::set<std::uint64_t>& addresses);

}  // namespace gpumatrix

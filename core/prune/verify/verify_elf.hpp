#pragma once

#include "core/binary/object/bytes.hpp"

namespace gpumatrix {

/// Verifies an ELF file whose fatbins have moved: every pointer leads to the same fatbin as before, every
/// other section has the same content and address, and the loader maps each section where it belongs. Throws
/// VerificationFailed.
void verify_shrunk_elf(const Bytes& before, const Bytes& after);

}  // namespace gpumatrix

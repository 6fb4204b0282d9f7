#pragma once

#include "core/binary/elf.hpp"
#include "core/cuda/compatibility.hpp"

// What a cubin, or PTX, says about itself.

namespace gpumatrix {

struct CubinFacts {
  Arch arch;
  /// The toolkit that built it, or the oldest that can have.
  std::optional<CudaVersion> toolkit;
};

CubinFacts read_cubin_facts(const Elf& cubin);

/// The target and ISA version from the start of PTX text; nothing if it is not PTX.
std::optional<Image> read_ptx_header(std::string_view start);

}  // namespace gpumatrix

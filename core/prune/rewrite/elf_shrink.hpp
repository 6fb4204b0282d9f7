#pragma once

#include <set>

#include "core/prune/rewrite/edits.hpp"
#include "core/prune/rewrite/elf_references.hpp"
#include "core/prune/rewrite/segments.hpp"

namespace gpumatrix {

/// Returns the edits that replace the fatbins of the ELF file in `file`, move them together, and cut the
/// freed space out of the file. No address other than those of the moved fatbins changes. Throws CannotShrink
/// if that is not safe, and CorruptFile.
Edits shrink_elf(const Bytes& file, const NewFatbins& fatbins);

/// Returns the positions of the fatbins that the file points into the middle of. The program relies on their
/// inner layout, so they must not change. Throws CorruptFile.
std::set<std::uint64_t> find_frozen_fatbins(const Bytes& file);

}  // namespace gpumatrix

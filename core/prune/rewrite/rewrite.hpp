#pragma once

#include "core/binary/binary.hpp"
#include "core/prune/rewrite/edits.hpp"

namespace gpumatrix {

/// What pruning does to one fatbin.
struct FatbinChoice {
  /// For each of the fatbin's images, whether it is kept.
  std::vector<bool> keeps;
  /// True to store the kept images with zstd, where that makes them smaller.
  bool recompress = false;

  static FatbinChoice keep_all(const Fatbin& fatbin) {
    return {.keeps = std::vector(fatbin.images.size(), true)};
  }
  [[nodiscard]] bool removes_images() const { return contains(keeps, false); }
};

/// One choice for each of a Binary's fatbins.
using ImageSelection = std::vector<FatbinChoice>;

/// How to turn a binary into its pruned copy.
struct Rewrite {
  /// Empty if nothing changes.
  Edits edits;
  /// The selection that the edits carry out. It keeps all of each fatbin that cannot be rewritten.
  ImageSelection selection;
  /// Says which fatbins were to be pruned, but are left alone, and why.
  Strings skipped;
  /// Says why the file keeps its size. It is empty if the file shrinks, or if less than a page was freed.
  std::string not_shrunk;
};

/// Stores a recompressed image until the file is written, and returns it as a piece of that file.
using ImageStore = std::function<Piece(std::string)>;

/// Plans the edits that carry out `selection` on `binary`, which was read from `file` without searching its
/// data. Throws CorruptFile.
Rewrite plan_rewrite(const Bytes& file, const Binary& binary, ImageSelection selection,
                     const ImageStore& store);

/// True if `file` is an ELF file with host code.
bool is_host_elf(const Bytes& file);

}  // namespace gpumatrix

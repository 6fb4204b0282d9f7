#pragma once

#include <map>
#include <variant>
#include <vector>

#include "core/binary/object/bytes.hpp"

// A rewritten file is described as a list of edits to the original, so that it never has to be in memory.

namespace gpumatrix {

/// A run of zero bytes.
struct Zeros {
  std::uint64_t count = 0;
};

/// A part of the new content: a range of a file, literal bytes, or zeros.
using Piece = std::variant<Bytes, std::string, Zeros>;

/// Replaces `size` bytes of the original file, starting at `position`.
struct Edit {
  std::uint64_t position = 0;
  std::uint64_t size = 0;
  std::vector<Piece> replacement;

  [[nodiscard]] std::uint64_t new_size() const;
  /// Returns this edit with zeros appended, so that it moves none of the bytes after it.
  [[nodiscard]] Edit padded() const;
};

using Edits = std::vector<Edit>;

/// The edits that replace whole fatbins with smaller ones, by the position of the original.
using NewFatbins = std::map<std::uint64_t, Edit>;

/// Returns an edit that overwrites the bytes at `position` with `bytes`.
Edit overwrite(std::uint64_t position, std::string bytes);

/// Returns how much smaller the edits make the file.
std::uint64_t bytes_removed(const Edits& edits);

/// Returns the edits that replace the fatbins within `range` where they are, and fill the rest of each with
/// zeros.
Edits replace_in_place(const NewFatbins& fatbins, const Bytes& range);

/// Passes the edited content of `file` to `write`, in chunks. Throws CorruptFile if two edits overlap, which
/// happens only if parts of the file do.
void write_edited(const Bytes& file, Edits edits, const std::function<void(std::string_view)>& write);

}  // namespace gpumatrix

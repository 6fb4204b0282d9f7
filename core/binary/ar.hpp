#pragma once

#include <vector>

#include "core/binary/bytes.hpp"

namespace gpumatrix {

inline constexpr std::string_view ar_magic = "!<arch>\n";
inline constexpr std::string_view thin_ar_magic = "!<thin>\n";

struct ArMember {
  std::string name;
  Bytes bytes;
};

/// The members of a static library, in place: libarchive could only stream through them. Throws CorruptFile.
std::vector<ArMember> read_ar(const Bytes& file);

}  // namespace gpumatrix

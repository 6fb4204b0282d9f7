#include "core/prune/rewrite/archive_index.hpp"

#include "core/binary/object/ar.hpp"

namespace gpumatrix {
namespace {

std::uint64_t big_endian_value(std::string bytes) {
  std::ranges::reverse(bytes);
  return value_at<std::uint64_t>(bytes);
}

}  // namespace

std::string ArchiveIndex::encode() const {
  std::string encoded;
  for (const std::uint64_t position : members) {
    const std::string bytes = bytes_of(position).substr(0, width);
    encoded.append(bytes.rbegin(), bytes.rend());
  }
  return encoded;
}

ArchiveIndex read_archive_index(const Bytes& file) {
  constexpr std::string_view what = "the archive's index";
  const std::string header = file.peek(ar_magic.size(), ar_header_bytes);
  if (!header.starts_with("/ ") && !header.starts_with("/SYM64/")) {
    return {};
  }
  const std::size_t width = header.starts_with("/ ") ? sizeof(std::uint32_t) : sizeof(std::uint64_t);
  const std::uint64_t start = ar_magic.size() + ar_header_bytes;
  const std::uint64_t count = std::min(big_endian_value(file.read(start, width, what)), file.size());
  ArchiveIndex index{.table = file.part(start + width, count * width, what), .width = width};
  const std::string table = index.table.peek(0, index.table.size());
  for (std::size_t offset = 0; offset < table.size(); offset += width) {
    index.members.push_back(big_endian_value(table.substr(offset, width)));
  }
  return index;
}

}  // namespace gpumatrix

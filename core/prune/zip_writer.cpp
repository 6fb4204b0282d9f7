#include "core/prune/zip_writer.hpp"

#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "core/binary/object/bytes.hpp"

namespace gpumatrix {
namespace {

/// A field that has its highest value is stored in a Zip64 record instead.
constexpr std::uint64_t max_16 = 0xFFFF;
constexpr std::uint64_t max_32 = 0xFFFF'FFFF;
/// Content that does not compress grows a little, so this leaves a margin below 4 GiB.
constexpr std::int64_t large_member_bytes = 4'000'000'000;

constexpr std::uint64_t version_deflate = 20;
constexpr std::uint64_t version_zip64 = 45;
constexpr std::uint64_t made_on_unix = 0x300;
constexpr std::uint64_t flag_utf8 = 0x800;
constexpr std::uint64_t first_of_january_1980 = 0x21;

std::string u16(std::uint64_t value) {
  return bytes_of(static_cast<std::uint16_t>(std::min(value, max_16)));
}

std::string u32(std::uint64_t value) {
  return bytes_of(static_cast<std::uint32_t>(std::min(value, max_32)));
}

std::string zip64_extra(const std::string& fields) {
  return u16(1) + u16(fields.size()) + fields;
}

void destroy_stream(z_stream* stream) {
  const std::unique_ptr<z_stream> owner(stream);
  deflateEnd(stream);
}

}  // namespace

std::string ZipWriter::Member::common_fields(bool is_zip64, std::size_t extra_bytes) const {
  return u16(is_zip64 ? version_zip64 : version_deflate) + u16(flag_utf8) + u16(Z_DEFLATED) + u16(0) +
         u16(first_of_january_1980) + u32(checksum) + u32(is_zip64 ? max_32 : compressed_size) +
         u32(is_zip64 ? max_32 : size) + u16(path.size()) + u16(extra_bytes);
}

std::string ZipWriter::Member::local_header() const {
  const std::string extra = is_large ? zip64_extra(bytes_of(size) + bytes_of(compressed_size)) : "";
  return "PK\3\4" + common_fields(is_large, extra.size()) + path + extra;
}

std::string ZipWriter::Member::central_header() const {
  const bool is_zip64 = is_large || offset >= max_32;
  const std::string extra =
      is_zip64 ? zip64_extra(bytes_of(size) + bytes_of(compressed_size) + bytes_of(offset)) : "";
  // The three zeros are the length of the comment, the disk's number and the internal attributes.
  return "PK\1\2" + u16(made_on_unix + version_zip64) + common_fields(is_zip64, extra.size()) + u16(0) +
         u16(0) + u16(0) + u32(std::uint64_t{mode} << 16U) + u32(is_zip64 ? max_32 : offset) + path + extra;
}

ZipWriter::ZipWriter(File& file)
    : file_(file), stream_(std::make_unique<z_stream>().release(), destroy_stream) {
  constexpr int default_memory_level = 8;
  // A negative window size leaves out zlib's own header.
  if (deflateInit2(stream_.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, default_memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

void ZipWriter::add(const ArchiveEntry& entry) {
  finish_member();
  members_.push_back({.path = entry.path,
                      .mode = entry.mode,
                      .is_large = entry.size >= large_member_bytes,
                      .offset = static_cast<std::uint64_t>(file_.size())});
  file_.write(members_.back().local_header());
  if (entry.type == ArchiveEntry::Type::symbolic_link) {
    write(entry.link_target);
  }
}

void ZipWriter::write(std::string_view content) {
  Member& member = members_.back();
  if (!content.empty()) {
    member.checksum = static_cast<std::uint32_t>(
        crc32_z(member.checksum, reinterpret_cast<const Bytef*>(content.data()), content.size()));
    member.size += content.size();
    compress(content, false);
  }
}

void ZipWriter::compress(std::string_view content, bool is_last) {
  std::string buffer(chunk_bytes / 4, '\0');
  stream_->next_in = reinterpret_cast<const Bytef*>(content.data());
  stream_->avail_in = static_cast<uInt>(content.size());
  stream_->avail_out = 0;
  while (stream_->avail_out == 0) {
    stream_->next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_->avail_out = static_cast<uInt>(buffer.size());
    deflate(stream_.get(), is_last ? Z_FINISH : Z_NO_FLUSH);
    const std::size_t count = buffer.size() - stream_->avail_out;
    file_.write(std::string_view(buffer).substr(0, count));
    members_.back().compressed_size += count;
  }
}

void ZipWriter::finish_member() {
  if (members_.empty()) {
    return;
  }
  compress({}, true);
  deflateReset(stream_.get());
  const std::string header = members_.back().local_header();
  if (::pwrite(file_.descriptor(), header.data(), header.size(),
               static_cast<off_t>(members_.back().offset)) != std::ssize(header)) {
    throw_errno("write the wheel");
  }
}

void ZipWriter::close() {
  finish_member();
  const auto start = static_cast<std::uint64_t>(file_.size());
  for (const Member& member : members_) {
    file_.write(member.central_header());
  }
  const auto end = static_cast<std::uint64_t>(file_.size());
  const std::uint64_t count = members_.size();
  if (count >= max_16 || end >= max_32) {
    const std::string fields = u16(version_zip64) + u16(version_zip64) + u32(0) + u32(0) + bytes_of(count) +
                               bytes_of(count) + bytes_of(end - start) + bytes_of(start);
    file_.write("PK\6\6" + bytes_of(std::uint64_t{fields.size()}) + fields);
    file_.write("PK\6\7" + u32(0) + bytes_of(end) + u32(1));
  }
  file_.write("PK\5\6" + u16(0) + u16(0) + u16(count) + u16(count) + u32(end - start) + u32(start) + u16(0));
}

}  // namespace gpumatrix

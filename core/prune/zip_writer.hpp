#pragma once

#include <memory>

#include "core/binary/package/archive_reader.hpp"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib defines this name.

namespace gpumatrix {

/// Writes a zip file. It stores no times or owners, so the same members always give the same bytes.
/// libarchive is not used, because it puts each member's sizes after its content, and PyPI rejects such
/// wheels.
class ZipWriter {
public:
  explicit ZipWriter(File& file);

  /// Starts a member with the path, mode and size of `entry`. The path must be UTF-8.
  void add(const ArchiveEntry& entry);
  void write(std::string_view content);
  void close();

private:
  /// What the headers say about one member.
  struct Member {
    std::string path;
    unsigned mode = 0;
    /// True if the member may be too large for 32-bit sizes.
    bool is_large = false;
    std::uint64_t offset = 0;
    std::uint32_t checksum = 0;
    std::uint64_t size = 0;
    std::uint64_t compressed_size = 0;

    [[nodiscard]] std::string local_header() const;
    [[nodiscard]] std::string central_header() const;
    /// Returns the fields that both headers have.
    [[nodiscard]] std::string common_fields(bool is_zip64, std::size_t extra_bytes) const;
  };

  void compress(std::string_view content, bool is_last);
  void finish_member();

  File& file_;
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
  std::vector<Member> members_;
};

}  // namespace gpumatrix

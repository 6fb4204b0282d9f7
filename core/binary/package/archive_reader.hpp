#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/files/file.hpp"

struct archive;

namespace gpumatrix {

/// The archive formats that can be read.
enum class ArchiveFormat : std::uint8_t {
  zip,
  /// A tar, which may be compressed.
  tar,
  /// A tar, or else a compressed file, which is then the only member.
  tar_or_stream,
  deb,
  rpm,
};

/// The header of one member of an archive.
struct ArchiveEntry {
  /// The kind of member. `other` covers devices and pipes.
  enum class Type : std::uint8_t { file, hard_link, symbolic_link, folder, other };

  std::string path;
  Type type = Type::other;
  /// For a hard link, the path of the earlier member that has the content. For a symbolic link, its target.
  std::string link_target;
  /// The size of the content, if the header states it.
  std::int64_t size = 0;
  /// The member's type and permissions, as in `st_mode`.
  unsigned mode = 0;
  bool is_executable = false;
  bool is_encrypted = false;
};

/// Streams the members of an archive through libarchive. Every failure to read it is a CorruptFile.
class ArchiveReader {
public:
  /// Returns the next chunk of the archive's bytes, or an empty string at their end.
  using Source = std::function<std::string()>;

  ArchiveReader(const File& file, ArchiveFormat format);
  /// Reads an archive that is not in a file of its own, such as a member of another archive. It cannot be a
  /// zip.
  ArchiveReader(Source source, ArchiveFormat format);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;
  ~ArchiveReader();

  /// Advances to the next member, and returns its header, or nullopt at the end of the archive.
  std::optional<ArchiveEntry> next();

  /// Returns the next chunk of the current member, or an empty string at its end. A zip's checksum is
  /// verified only when the end is reached.
  std::string read();

private:
  explicit ArchiveReader(ArchiveFormat format);
  void check(int status) const;

  std::unique_ptr<archive, int (*)(archive*)> reader_;
  Source source_;
  /// The chunk from `source_` that libarchive is reading.
  std::string source_chunk_;
  /// An exception from `source_`, which cannot be thrown through libarchive's C code.
  std::exception_ptr source_error_;
  std::string buffer_;
};

}  // namespace gpumatrix

#include "core/binary/package/archive_reader.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "core/binary/object/bytes.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

void support_compression(archive* reader) {
  archive_read_support_filter_gzip(reader);
  archive_read_support_filter_bzip2(reader);
  archive_read_support_filter_xz(reader);
  archive_read_support_filter_zstd(reader);
  archive_read_support_filter_lz4(reader);
  archive_read_support_filter_lzip(reader);
  archive_read_support_filter_lzma(reader);
}

ArchiveEntry::Type type_of(archive_entry* entry) {
  // A tar stores a file's content with its first name, and an RPM with its last. The other names have none.
  const bool has_several_names =
      archive_entry_hardlink(entry) != nullptr ||
      (archive_entry_filetype(entry) == AE_IFREG && archive_entry_nlink(entry) > 1);
  if (has_several_names && archive_entry_size(entry) == 0) {
    return ArchiveEntry::Type::hard_link;
  }
  if (archive_entry_filetype(entry) == AE_IFLNK) {
    return ArchiveEntry::Type::symbolic_link;
  }
  if (archive_entry_filetype(entry) == AE_IFDIR) {
    return ArchiveEntry::Type::folder;
  }
  return archive_entry_filetype(entry) == AE_IFREG ? ArchiveEntry::Type::file : ArchiveEntry::Type::other;
}

}  // namespace

ArchiveReader::ArchiveReader(ArchiveFormat format)
    : reader_(archive_read_new(), archive_read_free), buffer_(chunk_bytes, '\0') {
  archive* reader = reader_.get();
  switch (format) {
    case ArchiveFormat::zip:
      // The seekable reader needs the central directory at the end, so a truncated zip is an error.
      archive_read_support_format_zip_seekable(reader);
      break;
    case ArchiveFormat::tar_or_stream:
      archive_read_support_format_empty(reader);
      archive_read_support_format_raw(reader);
      [[fallthrough]];
    case ArchiveFormat::tar:
      support_compression(reader);
      archive_read_support_format_tar(reader);
      break;
    case ArchiveFormat::deb:
      archive_read_support_format_ar(reader);
      break;
    case ArchiveFormat::rpm:
      archive_read_support_filter_rpm(reader);
      support_compression(reader);
      archive_read_support_format_cpio(reader);
      break;
  }
}

ArchiveReader::ArchiveReader(const File& file, ArchiveFormat format) : ArchiveReader(format) {
  check(archive_read_open_fd(reader_.get(), file.descriptor(), chunk_bytes));
}

ArchiveReader::ArchiveReader(Source source, ArchiveFormat format) : ArchiveReader(format) {
  source_ = std::move(source);
  const auto read_source = [](archive* /*reader*/, void* context, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<ArchiveReader*>(context);
    try {
      self.source_chunk_ = self.source_();
    } catch (const std::exception&) {
      self.source_error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
    *bytes = self.source_chunk_.data();
    return std::ssize(self.source_chunk_);
  };
  check(archive_read_open(reader_.get(), this, nullptr, read_source, nullptr));
}

ArchiveReader::~ArchiveReader() = default;

std::optional<ArchiveEntry> ArchiveReader::next() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader_.get(), &entry);
  if (status == ARCHIVE_EOF) {
    return std::nullopt;
  }
  // A warning only means that the member's name cannot be represented in the current locale.
  check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);
  // If the header of a compressed stream is damaged, libarchive offers the stream's own bytes as its content.
  if (archive_format(reader_.get()) == ARCHIVE_FORMAT_RAW && archive_filter_count(reader_.get()) == 1) {
    throw CorruptFile("the file is truncated or corrupt: it cannot be decompressed");
  }
  const char* path = archive_entry_pathname(entry);
  const ArchiveEntry::Type type = type_of(entry);
  const char* link_target = type == ArchiveEntry::Type::symbolic_link ? archive_entry_symlink(entry)
                                                                      : archive_entry_hardlink(entry);
  return ArchiveEntry{.path = path == nullptr ? "?" : path,
                      .type = type,
                      .link_target = link_target == nullptr ? "" : link_target,
                      .size = archive_entry_size(entry),
                      .mode = archive_entry_mode(entry),
                      .is_executable = (archive_entry_perm(entry) & S_IXUSR) != 0,
                      .is_encrypted = archive_entry_is_encrypted(entry) != 0};
}

std::string ArchiveReader::read() {
  const la_ssize_t count = archive_read_data(reader_.get(), buffer_.data(), buffer_.size());
  check(count < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
  return buffer_.substr(0, static_cast<std::size_t>(count));
}

void ArchiveReader::check(int status) const {
  if (source_error_) {
    std::rethrow_exception(source_error_);
  }
  if (status != ARCHIVE_OK) {
    const char* cause = archive_error_string(reader_.get());
    throw CorruptFile(formatted("the file is truncated or corrupt: {}",
                                cause == nullptr ? "the package cannot be read" : cause));
  }
}

}  // namespace gpumatrix

#include "core/prune/zip_writer.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "core/text/format.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix {

Utf8Locale::Utf8Locale()
    : locale_(::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), previous_(::uselocale(locale_)) {}

Utf8Locale::~Utf8Locale() {
  ::uselocale(previous_);
  if (locale_ != nullptr) {
    ::freelocale(locale_);
  }
}

ZipWriter::ZipWriter(const File& file) : writer_(archive_write_new(), archive_write_free) {
  check(archive_write_set_format_zip(writer_.get()));
  check(archive_write_open_fd(writer_.get(), file.descriptor()));
}

void ZipWriter::add(const ArchiveEntry& entry) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(),
                                                                        archive_entry_free);
  archive_entry_set_pathname(header.get(), entry.path.c_str());
  archive_entry_set_mode(header.get(), entry.mode);
  archive_entry_set_size(header.get(), entry.size);
  if (entry.type == ArchiveEntry::Type::symbolic_link) {
    archive_entry_set_symlink(header.get(), entry.link_target.c_str());
  }
  check(archive_write_header(writer_.get(), header.get()));
}

void ZipWriter::write(std::string_view content) {
  check(archive_write_data(writer_.get(), content.data(), content.size()));
}

void ZipWriter::close() {
  check(archive_write_close(writer_.get()));
}

void ZipWriter::check(std::int64_t status) const {
  if (status < ARCHIVE_OK) {
    const char* cause = archive_error_string(writer_.get());
    throw InputError(formatted("cannot write the wheel: {}", cause == nullptr ? "unknown error" : cause));
  }
}

}  // namespace gpumatrix

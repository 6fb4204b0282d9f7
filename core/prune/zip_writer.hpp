#pragma once

#include <clocale>
#include <memory>

#include "core/binary/package/archive_reader.hpp"

namespace gpumatrix {

/// Makes this thread use a UTF-8 locale while it exists. libarchive converts the names in a zip file to and
/// from the locale's encoding.
class Utf8Locale {
public:
  Utf8Locale();
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale();

private:
  locale_t locale_;
  locale_t previous_;
};

/// Writes a zip file. It stores no times or owners, so the same members always give the same bytes.
class ZipWriter {
public:
  explicit ZipWriter(const File& file);

  /// Starts a member with the path, mode, size and link target of `entry`.
  void add(const ArchiveEntry& entry);
  void write(std::string_view content);
  void close();

private:
  void check(std::int64_t status) const;

  std::unique_ptr<archive, int (*)(archive*)> writer_;
};

}  // namespace gpumatrix

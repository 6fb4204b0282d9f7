#pragma once

#include "core/files/scratch.hpp"

namespace gpumatrix::server {

/// Sources and artifacts, each a file named by its SHA-256. Safe from any thread.
class Blobs {
public:
  /// Removes what uploads that broke off have left.
  explicit Blobs(fs::path folder);

  [[nodiscard]] fs::path path_of(const Digest& digest) const;
  [[nodiscard]] std::optional<std::int64_t> size_of(const Digest& digest) const;

  /// Where an IncomingFile for this store is kept.
  [[nodiscard]] fs::path incoming_folder() const { return folder_ / "incoming"; }
  /// On the disk when it returns. Throws InputError if the content has another hash.
  void add(IncomingFile& file, const Digest& digest) const;

private:
  fs::path folder_;
};

}  // namespace gpumatrix::server

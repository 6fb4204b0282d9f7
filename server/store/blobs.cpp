#include "server/store/blobs.hpp"

namespace gpumatrix::server {

Blobs::Blobs(fs::path folder) : folder_(std::move(folder)) {
  remove_tree(incoming_folder());
  fs::create_directories(incoming_folder());
}

fs::path Blobs::path_of(const Digest& digest) const {
  return folder_ / digest.text().substr(0, 2) / digest.text();
}

std::optional<std::int64_t> Blobs::size_of(const Digest& digest) const {
  std::error_code error;
  const auto size = fs::file_size(path_of(digest), error);
  return error ? std::nullopt : std::optional(static_cast<std::int64_t>(size));
}

void Blobs::add(IncomingFile& file, const Digest& digest) const {
  const fs::path path = path_of(digest);
  if (fs::create_directory(path.parent_path())) {
    File::open(folder_).sync();
  }
  file.sync();
  file.commit(digest, path);
  File::open(path.parent_path()).sync();
}

}  // namespace gpumatrix::server

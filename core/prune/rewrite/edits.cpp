#include "core/prune/rewrite/edits.hpp"

namespace gpumatrix {
namespace {

using Writer = std::function<void(std::string_view)>;

std::uint64_t size_of(const Piece& piece) {
  if (const auto* zeros = std::get_if<Zeros>(&piece)) {
    return zeros->count;
  }
  if (const auto* range = std::get_if<Bytes>(&piece)) {
    return range->size();
  }
  return std::get<std::string>(piece).size();
}

void write_piece(const Piece& piece, const Writer& write) {
  if (const auto* literal = std::get_if<std::string>(&piece)) {
    write(*literal);
    return;
  }
  const auto* range = std::get_if<Bytes>(&piece);
  const std::uint64_t size = size_of(piece);
  for (std::uint64_t offset = 0; offset < size; offset += chunk_bytes) {
    const std::uint64_t count = std::min(size - offset, chunk_bytes);
    write(range != nullptr ? range->peek(offset, count) : std::string(count, '\0'));
  }
}

}  // namespace

std::uint64_t Edit::new_size() const {
  std::uint64_t total = 0;
  for (const Piece& piece : replacement) {
    total += size_of(piece);
  }
  return total;
}

Edit Edit::padded() const {
  Edit edit = *this;
  edit.replacement.emplace_back(Zeros{size - new_size()});
  return edit;
}

Edit overwrite(std::uint64_t position, std::string bytes) {
  Edit edit{.position = position, .size = bytes.size()};
  edit.replacement.emplace_back(std::move(bytes));
  return edit;
}

std::uint64_t bytes_removed(const Edits& edits) {
  std::uint64_t total = 0;
  for (const Edit& edit : edits) {
    total += edit.size - edit.new_size();
  }
  return total;
}

Edits replace_in_place(const NewFatbins& fatbins, const Bytes& range) {
  Edits edits;
  const auto end = fatbins.lower_bound(range.position() + range.size());
  for (auto fatbin = fatbins.lower_bound(range.position()); fatbin != end; ++fatbin) {
    edits.push_back(fatbin->second.padded());
  }
  return edits;
}

void write_edited(const Bytes& file, Edits edits, const Writer& write) {
  std::ranges::sort(edits, {}, &Edit::position);
  std::uint64_t position = 0;
  for (const Edit& edit : edits) {
    if (edit.position < position) {
      throw CorruptFile("the file is corrupt: two of its parts overlap");
    }
    write_piece(file.part(position, edit.position - position, "a rewritten part"), write);
    for (const Piece& piece : edit.replacement) {
      write_piece(piece, write);
    }
    position = edit.position + edit.size;
  }
  write_piece(file.part(position, file.size() - position, "a rewritten part"), write);
}

}  // namespace gpumatrix

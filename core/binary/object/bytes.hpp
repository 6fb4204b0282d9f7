#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <stop_token>

#include "core/files/file.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix {

/// Thrown when a file's content does not match its own headers.
class CorruptFile : public InputError {
public:
  using InputError::InputError;
};

/// Thrown by a read from `Bytes` once a stop has been requested through its stop token.
class ReadStopped : public std::runtime_error {
public:
  ReadStopped() : std::runtime_error("reading was stopped") {}
};

void throw_if_read_stopped(const std::stop_token& stop);

/// A non-owning range of a file or of memory. Bytes are read only on demand, and every read is checked
/// against the range: a read outside it throws CorruptFile.
class Bytes {
public:
  Bytes() = default;
  /// A stop request on `stop` makes later reads throw ReadStopped. This interrupts any of the binary parsers,
  /// since they all read through this class.
  explicit Bytes(const File& file, std::stop_token stop = {})
      : file_(&file), stop_(std::move(stop)), size_(static_cast<std::uint64_t>(file.size())) {}
  explicit Bytes(std::string_view memory) : memory_(memory), size_(memory.size()) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Returns the offset of this range in the whole file or memory that it is a part of.
  [[nodiscard]] std::uint64_t position() const { return offset_; }
  /// Returns a subrange without reading it. `what` names the subrange in the error message.
  [[nodiscard]] Bytes part(std::uint64_t offset, std::uint64_t size, std::string_view what) const;
  /// Reads exactly `size` bytes. `what` names them in the error message.
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t size, std::string_view what) const;
  /// Reads up to `size` bytes, or fewer if the range ends first.
  [[nodiscard]] std::string peek(std::uint64_t offset, std::uint64_t size) const;

private:
  const File* file_ = nullptr;
  std::stop_token stop_;
  std::string_view memory_;
  std::uint64_t offset_ = 0;
  std::uint64_t size_ = 0;
};

/// Decodes a little-endian number, or a struct of them. Bytes past the end of `bytes` read as zero.
template <class Value>
Value value_at(std::string_view bytes, std::size_t offset = 0) {
  Value value{};
  if (offset < bytes.size()) {
    std::memcpy(&value, bytes.data() + offset, std::min(sizeof value, bytes.size() - offset));
  }
  return value;
}

/// Encodes a number, or a struct of them, in the form that value_at() decodes.
template <class Value>
std::string bytes_of(const Value& value) {
  std::string bytes(sizeof value, '\0');
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

}  // namespace gpumatrix

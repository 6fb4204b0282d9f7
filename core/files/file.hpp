#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace gpumatrix {

namespace fs = std::filesystem;

/// How much of a stream is in memory at once.
inline constexpr std::size_t chunk_bytes = std::size_t{256} * 1024;

/// Throws std::system_error for `errno`, as "cannot <action>: <cause>".
[[noreturn]] void throw_errno(const std::string& action);

class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

private:
  int number_ = -1;
};

/// An open file. Every failure is a std::system_error that names the path.
class File {
public:
  static File open(const fs::path& path);
  /// Makes the file or empties it, and opens it for reading and writing.
  static File create(const fs::path& path);

  /// At most `limit` bytes from where the last read ended; empty at the end.
  std::string read(std::size_t limit = chunk_bytes);
  [[nodiscard]] std::string read_at(std::int64_t offset, std::size_t limit = chunk_bytes) const;
  void write(std::string_view bytes);
  void sync();
  /// Waits for what the last call sent to the disk, and sends what has been written since. It makes nothing
  /// durable.
  void write_behind();
  /// Takes an exclusive lock until the file is closed. False if another process has it.
  bool try_lock();

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

private:
  File(fs::path path, int flags);

  fs::path path_;
  Descriptor descriptor_;
};

/// The whole of a small file. Throws InputError if it cannot be read or is longer than `limit` bytes.
std::string read_file(const fs::path& path, std::size_t limit);
void write_file(const fs::path& path, std::string_view bytes);
/// Of the file system that holds `path`, for a user other than root.
std::int64_t free_bytes(const fs::path& path);
bool is_executable(const fs::path& path);
void make_executable(const fs::path& path);

}  // namespace gpumatrix

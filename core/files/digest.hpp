#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/files/file.hpp"

struct evp_md_ctx_st;

namespace gpumatrix {

/// A SHA-256 hash. Its text is always 64 lower-case hex digits, so it is safe as a file name.
class Digest {
public:
  Digest() : hex_(length, '0') {}
  /// Returns nullopt unless `text` is 64 lower-case hex digits.
  static std::optional<Digest> parse(std::string_view text);
  static Digest of(std::string_view bytes);
  static Digest of_file(const fs::path& path);

  [[nodiscard]] const std::string& text() const { return hex_; }
  /// Returns the hash as 32 bytes.
  [[nodiscard]] std::string bytes() const;
  bool operator==(const Digest&) const = default;

private:
  friend class Hasher;
  static constexpr std::size_t length = 64;
  explicit Digest(std::string hex) : hex_(std::move(hex)) {}

  std::string hex_;
};

/// Computes a SHA-256 hash incrementally.
class Hasher {
public:
  Hasher();
  void add(std::string_view bytes);
  Digest finish();

private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// Returns `count` bytes from the system's random source, in hex.
std::string random_hex(std::size_t count);

/// Returns the HMAC-SHA256 of a message, in hex.
std::string hmac_sha256(std::string_view message, std::string_view key);

}  // namespace gpumatrix

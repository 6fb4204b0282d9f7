#include "core/files/digest.hpp"

#include <openssl/evp.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <span>
#include <stdexcept>
#include <vector>

namespace gpumatrix {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

std::string to_hex(std::span<const unsigned char> bytes) {
  std::string hex;
  for (const unsigned byte : bytes) {
    hex += hex_digits[byte >> 4U];
    hex += hex_digits[byte & 0xFU];
  }
  return hex;
}

void require_success(int status) {
  if (status != 1) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
}

}  // namespace

std::optional<Digest> Digest::parse(std::string_view text) {
  if (text.size() != length || text.find_first_not_of(hex_digits) != std::string_view::npos) {
    return std::nullopt;
  }
  return Digest(std::string(text));
}

Digest Digest::of(std::string_view bytes) {
  Hasher hasher;
  hasher.add(bytes);
  return hasher.finish();
}

Digest Digest::of_file(const fs::path& path) {
  File file = File::open(path);
  Hasher hasher;
  for (std::string chunk = file.read(); !chunk.empty(); chunk = file.read()) {
    hasher.add(chunk);
  }
  return hasher.finish();
}

std::string Digest::bytes() const {
  return boost::algorithm::unhex(hex_);
}

Hasher::Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require_success(context_ ? EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) : 0);
}

void Hasher::add(std::string_view bytes) {
  require_success(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

Digest Hasher::finish() {
  std::array<unsigned char, Digest::length / 2> bytes{};
  require_success(EVP_DigestFinal_ex(context_.get(), bytes.data(), nullptr));
  return Digest(to_hex(bytes));
}

std::string random_hex(std::size_t count) {
  std::vector<unsigned char> bytes(count);
  if (::getentropy(bytes.data(), count) != 0) {
    throw_errno("get random bytes");
  }
  return to_hex(bytes);
}

std::string hmac_sha256(std::string_view message, std::string_view key) {
  std::array<unsigned char, 32> bytes{};
  const unsigned char* signed_bytes =
      EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(),
                reinterpret_cast<const unsigned char*>(message.data()), message.size(), bytes.data(),
                bytes.size(), nullptr);
  require_success(signed_bytes == nullptr ? 0 : 1);
  return to_hex(bytes);
}

}  // namespace gpumatrix

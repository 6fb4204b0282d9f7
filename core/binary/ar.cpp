#include "core/binary/ar.hpp"

#include "core/text/strings.hpp"

namespace gpumatrix {
namespace {

constexpr std::size_t header_bytes = 60;
constexpr std::size_t max_name_bytes = 255;

std::uint64_t number_in(std::string_view field) {
  if (const auto number = parse_natural(trim(field))) {
    return static_cast<std::uint64_t>(*number);
  }
  throw CorruptFile("it is corrupt: a member of the archive has no valid header");
}

/// An archive that is cut between two members looks whole, but its index still points at the lost ones.
void check_index(const Bytes& index, std::size_t width, const Bytes& file) {
  const auto big_endian_at = [&](std::uint64_t slot) {
    std::uint64_t value = 0;
    for (const char byte : index.read(slot * width, width, "the archive's index")) {
      value = (value << 8U) | static_cast<unsigned char>(byte);
    }
    return value;
  };
  if (const std::uint64_t count = big_endian_at(0); count > 0) {
    std::ignore = file.part(big_endian_at(count), header_bytes, "the archive's last member");
  }
}

}  // namespace

std::vector<ArMember> read_ar(const Bytes& file) {
  std::vector<ArMember> members;
  std::string long_names;
  for (std::uint64_t at = ar_magic.size(); at < file.size();) {
    const std::string header = file.read(at, header_bytes, "a member's header");
    const std::uint64_t size =
        number_in(header.ends_with("`\n") ? std::string_view(header).substr(48, 10) : "");
    const Bytes bytes = file.part(at + header_bytes, size, "a member of the archive");
    at += header_bytes + size + size % 2;

    std::string_view name = trim(std::string_view(header).substr(0, 16));
    if (name == "/" || name == "/SYM64/") {
      check_index(bytes, name == "/" ? 4 : 8, file);
    } else if (name == "//") {
      long_names = bytes.peek(0, size);
    } else if (consume_prefix(name, "#1/")) {
      // BSD puts a long name before the content.
      const std::uint64_t length = number_in(name);
      const Bytes content = bytes.part(length, size - length, "a member's name");
      const std::string text = bytes.peek(0, std::min(length, max_name_bytes));
      members.push_back({.name = text.substr(0, text.find('\0')), .bytes = content});
    } else {
      if (consume_prefix(name, "/")) {
        name =
            std::string_view(long_names).substr(std::min(number_in(name), long_names.size()), max_name_bytes);
        name = name.substr(0, name.find('\n'));
      }
      consume_suffix(name, "/");
      members.push_back({.name = std::string(name), .bytes = bytes});
    }
  }
  return members;
}

}  // namespace gpumatrix

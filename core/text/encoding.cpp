#include "core/text/encoding.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>
#include <optional>

#include "core/text/format.hpp"
#include "core/text/input_error.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {
namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

constexpr utf::code_point replacement_character = 0xFFFD;
constexpr utf::code_point escape_character = 0x1B;

/// Removes the first character from the non-empty `text` and returns it. If the text does not start with
/// valid UTF-8, this removes only one byte and returns nothing, so that the valid characters after it are
/// kept.
std::optional<utf::code_point> take_character(std::string_view& text) {
  const auto* next = text.begin();
  const utf::code_point code = Utf8::decode(next, text.end());
  if (!utf::is_valid_codepoint(code)) {
    text.remove_prefix(1);
    return std::nullopt;
  }
  text = std::string_view(next, text.end());
  return code;
}

/// Converts UTF-16 that starts with a byte order mark to UTF-8. Throws InputError if the text is invalid.
std::string utf16_to_utf8(std::string_view bytes) {
  if (bytes.size() % sizeof(char16_t) != 0) {
    throw InputError("the UTF-16 text ends in the middle of a character", "save the file as UTF-8");
  }
  std::u16string units(bytes.size() / sizeof(char16_t), u'\0');
  std::memcpy(units.data(), bytes.data(), bytes.size());
  if (units.front() != u'\uFEFF') {
    std::ranges::for_each(units, [](char16_t& unit) { boost::endian::endian_reverse_inplace(unit); });
  }
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw InputError("the text is not valid UTF-16", "save the file as UTF-8");
  }
}

/// Removes the rest of an ANSI color or cursor sequence from `text`, which starts just after the ESC.
void skip_control_sequence(std::string_view& text) {
  if (consume_prefix(text, "[")) {
    const auto* last = std::ranges::find_if(text, [](char c) { return c < ' ' || c >= '@'; });
    text.remove_prefix(std::min(static_cast<std::size_t>(last - text.begin()) + 1, text.size()));
  }
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  std::string text = is_utf16 ? utf16_to_utf8(bytes) : std::string(bytes);
  if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF"; text.starts_with(byte_order_mark)) {
    text.erase(0, byte_order_mark.size());
  }
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');

  std::size_t line = 1;
  std::string_view rest = text;
  while (!rest.empty()) {
    const auto code = take_character(rest);
    if (!code || *code == 0) {
      throw InputError(formatted("line {} is not UTF-8 text", line), "save the file as UTF-8");
    }
    if (*code == '\n') {
      ++line;
    }
  }
  return text;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text)) {
      return false;
    }
  }
  return true;
}

std::string replace_invalid_utf8(std::string_view bytes) {
  // JSON encoding calls this for every string, and nearly all of them are ASCII.
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) {
    return std::string(bytes);
  }
  std::string text;
  while (!bytes.empty()) {
    Utf8::encode(take_character(bytes).value_or(replacement_character), std::back_inserter(text));
  }
  return text;
}

std::string printable(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return (c >= ' ' && c <= '~') || c == '\n'; })) {
    return std::string(bytes);
  }
  std::string text;
  while (!bytes.empty()) {
    const utf::code_point code = take_character(bytes).value_or(replacement_character);
    const bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0) || code == 0xFFFE || code == 0xFFFF;
    if (code == escape_character) {
      skip_control_sequence(bytes);
    } else if (!is_control || code == '\n' || code == '\t') {
      Utf8::encode(code, std::back_inserter(text));
    }
  }
  return text;
}

std::string with_escapes(std::string_view bytes, std::string_view special, std::string (*escape)(int code)) {
  std::string text;
  for (const char c : printable(bytes)) {
    text += special.contains(c) ? escape(c) : std::string(1, c);
  }
  return text;
}

std::string encode_base64(std::string_view bytes) {
  namespace base64 = boost::beast::detail::base64;
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

}  // namespace gpumatrix

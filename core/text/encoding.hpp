#pragma once

#include <string>
#include <string_view>

namespace gpumatrix {

/// Converts the content of a text file to UTF-8 with `\n` line endings. The file may be UTF-8, or UTF-16 with
/// a byte order mark, and may have any line endings. Throws InputError for any other content.
std::string decode_text(std::string_view bytes);

bool is_utf8(std::string_view text);

std::string encode_base64(std::string_view bytes);

/// Returns the text with each byte that is not part of a valid UTF-8 sequence replaced by U+FFFD.
std::string replace_invalid_utf8(std::string_view bytes);

/// Returns text that is safe to put on a terminal or into XML. It removes escape sequences and all control
/// characters except newline and tab, and replaces invalid UTF-8 with U+FFFD.
std::string printable(std::string_view bytes);

/// Returns printable(bytes), with each character in `special` replaced by the result of `escape`.
std::string with_escapes(std::string_view bytes, std::string_view special, std::string (*escape)(int code));

}  // namespace gpumatrix

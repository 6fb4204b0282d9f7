#include "core/prune/wheel_names.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {
namespace {

/// `text` ends with a version.
std::string with_label(std::string_view text, const std::string& label) {
  return formatted("{}{}{}", text, text.contains('+') ? '.' : '+', label);
}

std::string csv_field(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) {
    return text;
  }
  return formatted("\"{}\"", boost::replace_all_copy(text, "\"", "\"\""));
}

}  // namespace

std::string labelled_wheel_name(const std::string& file_name, const std::string& label) {
  Strings parts = split(file_name, "-");
  if (parts.size() != 5 && parts.size() != 6) {
    throw InputError(formatted("'{}' is not a valid name for a wheel", file_name),
                     "name it NAME-VERSION-PYTHON-ABI-PLATFORM.whl");
  }
  parts[1] = with_label(parts[1], label);
  return join(parts, "-");
}

std::string labelled_member_path(const std::string& path, const std::string& stem, const std::string& label) {
  if (path.starts_with(stem + ".dist-info/") || path.starts_with(stem + ".data/")) {
    return with_label(stem, label) + path.substr(stem.size());
  }
  return path;
}

std::string labelled_metadata(std::string metadata, const std::string& label) {
  constexpr std::string_view field = "\nversion:";
  const std::size_t line = lower(metadata).find(field);
  if (line == std::string::npos) {
    throw InputError("the wheel's METADATA has no version");
  }
  const std::size_t start = line + field.size();
  const std::size_t length = metadata.find_first_of("\r\n", start) - start;
  return metadata.replace(start, length, " " + with_label(trim(metadata.substr(start, length)), label));
}

std::string record_line(const std::string& path, const Digest& hash, std::int64_t size) {
  // The hash is in the URL-safe form of base64, without padding.
  std::string text = encode_base64(hash.bytes());
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return formatted("{},sha256={},{}\n", csv_field(path), text, size);
}

std::string record_line(const std::string& path) {
  return csv_field(path) + ",,\n";
}

}  // namespace gpumatrix

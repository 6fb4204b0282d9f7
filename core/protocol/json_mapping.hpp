#pragma once

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/value.hpp>
#include <map>
#include <utility>

#include "core/protocol/described.hpp"
#include "core/protocol/json.hpp"
#include "core/protocol/json_text.hpp"
#include "core/text/encoding.hpp"
#include "core/text/enum_names.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"
#include "core/text/shared_text.hpp"
#include "core/text/suggest.hpp"
#include "core/text/units.hpp"

// Maps a struct that has a BOOST_DESCRIBE_STRUCT list to a JSON object and back, member by member. Only
// core/protocol may include this header.

namespace gpumatrix::json_mapping {

using Json = boost::json::value;

/// A type that appears in JSON as a string, through its text() and parse() functions, such as CudaVersion.
template <class T>
concept TextValue = !Described<T> && requires(const T& value) {
  value.text();
  T::parse(std::string_view());
};

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

template <class T>
concept StringMap = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

/// Stores a value that is neither an object nor an array in `json`, which must be null.
template <class T>
void write_scalar(Json& json, const T& value) {
  if constexpr (std::same_as<T, SharedText>) {
    set_string(json, value.text());
  } else if constexpr (TextValue<T>) {
    if (const std::string& text = value.text(); !text.empty()) {
      set_string(json, text);
    }
  } else if constexpr (NamedEnum<T>) {
    set_string(json, name_of(value));
  } else if constexpr (std::same_as<T, Time>) {
    set_string(json, format_time(value));
  } else if constexpr (std::same_as<T, Duration>) {
    json = value.count();
  } else if constexpr (std::integral<T>) {
    json = value;
  } else {
    set_string(json, value);
  }
}

/// Stores `value` in `json`, which must be null.
template <class T>
void write(Json& json, const T& value) {
  if constexpr (Described<T>) {
    boost::json::object& object = json.emplace_object();
    object.reserve(boost::mp11::mp_size<AllMembers<T>>::value);
    for_each_member<T>([&](auto member) { write(object[member.name], value.*member.pointer); });
  } else if constexpr (Optional<T>) {
    if (value) {
      write(json, *value);
    }
  } else if constexpr (List<T>) {
    boost::json::array& array = json.emplace_array();
    array.reserve(value.size());
    for (const auto& item : value) {
      write(array.emplace_back(nullptr), item);
    }
  } else if constexpr (StringMap<T>) {
    boost::json::object& object = json.emplace_object();
    for (const auto& [name, item] : value) {
      write(object[replace_invalid_utf8(name)], item);
    }
  } else {
    write_scalar(json, value);
  }
}

/// Throws an InputError that says what the field must be, unless `is_valid` is true.
inline void expect(bool is_valid, std::string_view field, std::string_view expected) {
  if (!is_valid) {
    throw InputError(formatted("the JSON {} must be {}",
                               field.empty() ? "body" : formatted("field '{}'", field), expected));
  }
}

/// Reads a value that appears in JSON as a string.
template <class T>
T read_string(const Json& json, std::string_view field) {
  expect(json.is_string(), field, "a string");
  const std::string text(json.get_string());
  std::optional<T> value;
  if constexpr (NamedEnum<T>) {
    value = enum_named<T>(text);
  } else if constexpr (std::same_as<T, Time>) {
    value = parse_time(text);
  } else if constexpr (TextValue<T>) {
    value = T::parse(text);
  } else {
    value = T(text);
  }
  if (!value) {
    throw InputError(formatted("'{}' is not a valid value for the JSON field '{}'", text, field));
  }
  return *std::move(value);
}

template <Described T>
void reject_unknown_fields(const Json& object) {
  Strings known;
  for_each_member<T>([&](auto member) { known.emplace_back(member.name); });
  for (const auto& item : object.get_object()) {
    if (const std::string_view name = item.key(); !contains(known, name)) {
      throw InputError(formatted("unknown JSON field '{}'", name), suggest(name, known));
    }
  }
}

/// Reads `json` into `value`. `field` is the name of the JSON field, for error messages. It is empty for the
/// whole document.
template <class T>
void read(const Json& json, T& value, std::string_view field, UnknownFields unknown) {
  if constexpr (Described<T>) {
    expect(json.is_object(), field, "an object");
    if (unknown == UnknownFields::refuse) {
      reject_unknown_fields<T>(json);
    }
    for_each_member<T>([&](auto member) {
      if (const Json* found = json.get_object().if_contains(member.name);
          found != nullptr && !found->is_null()) {
        read(*found, value.*member.pointer, member.name, unknown);
      }
    });
  } else if constexpr (Optional<T>) {
    typename T::value_type present{};
    read(json, present, field, unknown);
    value = std::move(present);
  } else if constexpr (List<T>) {
    expect(json.is_array(), field, "an array");
    for (const Json& item : json.get_array()) {
      read(item, value.emplace_back(), field, unknown);
    }
  } else if constexpr (StringMap<T>) {
    expect(json.is_object(), field, "an object");
    for (const auto& item : json.get_object()) {
      read(item.value(), value[std::string(item.key())], field, unknown);
    }
  } else if constexpr (std::same_as<T, bool>) {
    expect(json.is_bool(), field, "true or false");
    value = json.get_bool();
  } else if constexpr (std::integral<T>) {
    expect(json.is_int64() && std::in_range<T>(json.get_int64()), field, "a whole number");
    value = static_cast<T>(json.get_int64());
  } else if constexpr (std::same_as<T, Duration>) {
    expect(json.is_int64(), field, "a number of milliseconds");
    value = Duration(json.get_int64());
  } else {
    value = read_string<T>(json, field);
  }
}

}  // namespace gpumatrix::json_mapping

namespace gpumatrix {

template <class Message>
std::string encode_json(const Message& message, JsonLayout layout) {
  boost::json::monotonic_resource memory;
  json_mapping::Json json(&memory);
  json_mapping::write(json, message);
  return json_mapping::serialize(json, layout);
}

template <class Message>
std::vector<JsonField> encode_json_fields(const Message& message) {
  std::vector<JsonField> fields;
  for_each_member<Message>([&](auto member) {
    fields.push_back({.name = member.name, .value = encode_json(message.*member.pointer)});
  });
  return fields;
}

template <class Message>
Message decode_json(std::string_view text, UnknownFields unknown) {
  boost::json::monotonic_resource memory;
  Message message{};
  json_mapping::read(json_mapping::parse(text, memory), message, "", unknown);
  return message;
}

}  // namespace gpumatrix

// Instantiates encode_json and decode_json for one message type.
// NOLINTNEXTLINE(cppcoreguidelines-macro-usage): an explicit instantiation cannot come from a template.
#define GPUMATRIX_JSON_MESSAGE(Message)                                  \
  template std::string encode_json<Message>(const Message&, JsonLayout); \
  template auto decode_json<Message>(std::string_view, UnknownFields)->Message;

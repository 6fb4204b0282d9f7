#include "core/cuda/host.hpp"

#include <map>

#include "core/text/strings.hpp"

namespace gpumatrix {

std::optional<Platform> parse_platform(std::string_view text) {
  const std::string name = lower(text);
  if (name == "x86_64" || name == "x86-64" || name == "amd64") {
    return Platform::x86_64;
  }
  if (name == "sbsa" || name == "aarch64" || name == "arm64") {
    return Platform::sbsa;
  }
  return std::nullopt;
}

std::optional<Compiler> Compiler::parse(std::string_view text) {
  const std::string name = lower(text);
  std::string_view rest = name;
  Compiler compiler;
  if (consume_prefix(rest, "clang-cuda")) {
    compiler.family = Family::clang_cuda;
  } else if (consume_prefix(rest, "nvhpc") || consume_prefix(rest, "nvc++")) {
    compiler.family = Family::nvhpc;
  } else if (consume_prefix(rest, "clang++") || consume_prefix(rest, "clang")) {
    compiler.family = Family::clang;
  } else if (!consume_prefix(rest, "gcc") && !consume_prefix(rest, "g++")) {
    return std::nullopt;
  }
  if (rest.empty()) {
    return compiler;
  }
  consume_prefix(rest, "-");
  const auto parsed = Version::parse(rest);
  if (!parsed) {
    return std::nullopt;
  }
  compiler.version = *parsed;
  return compiler;
}

std::string Compiler::text() const {
  static const std::map<Family, std::string> names{{Family::gcc, "gcc"},
                                                   {Family::clang, "clang"},
                                                   {Family::clang_cuda, "clang-cuda"},
                                                   {Family::nvhpc, "nvhpc"}};
  const std::string& name = names.at(family);
  return version.precision() == 0 ? name : name + "-" + version.text();
}

}  // namespace gpumatrix

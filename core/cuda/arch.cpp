#include "core/cuda/arch.hpp"

#include "core/text/format.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {
namespace {

std::string_view suffix_of(Arch::Scope scope) {
  switch (scope) {
    case Arch::Scope::specific:
      return "a";
    case Arch::Scope::family:
      return "f";
    case Arch::Scope::plain:
      break;
  }
  return "";
}

}  // namespace

std::optional<Capability> Capability::parse(std::string_view text) {
  std::string digits(text);
  if (digits.size() >= 3 && digits[digits.size() - 2] == '.') {
    digits.erase(digits.size() - 2, 1);
  }
  const auto number = parse_natural(digits);
  if (!number || *number < 10 || *number > 999 || digits.starts_with('0')) {
    return std::nullopt;
  }
  return from_number(static_cast<int>(*number));
}

std::string Capability::text() const {
  return formatted("{}.{}", major, minor);
}

std::string Capability::sm_name() const {
  return formatted("sm_{}{}", major, minor);
}

std::optional<Arch> Arch::parse(std::string_view text) {
  Scope scope = Scope::plain;
  if (consume_suffix(text, "a")) {
    scope = Scope::specific;
  } else if (consume_suffix(text, "f")) {
    scope = Scope::family;
  }
  const auto capability = Capability::parse(text);
  return capability ? std::optional(Arch{.capability = *capability, .scope = scope}) : std::nullopt;
}

std::string Arch::text() const {
  return formatted("{}{}{}", capability.major, capability.minor, suffix_of(scope));
}

std::string Arch::dotted() const {
  return formatted("{}{}", capability.text(), suffix_of(scope));
}

std::optional<Target> Target::parse(std::string_view text) {
  const bool is_ptx = consume_prefix(text, "compute_");
  if (!is_ptx && !consume_prefix(text, "sm_")) {
    return std::nullopt;
  }
  const auto parsed = Arch::parse(text);
  if (!parsed) {
    return std::nullopt;
  }
  return is_ptx ? ptx(*parsed) : cubin(*parsed);
}

std::string Target::text() const {
  return (kind == CodeKind::ptx ? "compute_" : "sm_") + arch.text();
}

void sort_targets(Targets& targets) {
  std::ranges::sort(targets, {}, [](const Target& target) { return std::pair(target.kind, target.arch); });
}

}  // namespace gpumatrix

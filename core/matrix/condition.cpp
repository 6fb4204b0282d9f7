#include "core/matrix/condition.hpp"

#include "core/matrix/fields.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

using Test = std::function<bool(const Axes&)>;

Test cuda_test(const Node& value) {
  return [range = as_range(value)](const Axes& axes) { return range.holds_for(axes.cuda); };
}

Test platform_test(const Node& value) {
  return [platform = as_platform(value)](const Axes& axes) { return axes.platform == platform; };
}

Test name_test(const Node& value) {
  return [name = as_name(value)](const Axes& axes) { return equal_ignoring_case(axes.name, name); };
}

/// `gcc`, `gcc-13`, `gcc-13.x`, or a range within one family: `>=gcc-11,<gcc-14`.
Test compiler_test(const Node& value) {
  std::optional<Compiler::Family> family;
  std::string bounds;
  for (const std::string& bound : split(lower(as_text(value)), ",")) {
    const auto start = std::min(bound.find_first_not_of("<>=! "), bound.size());
    std::string_view name = trim(std::string_view(bound).substr(start));
    consume_suffix(name, ".x");
    const auto compiler = Compiler::parse(name);
    if (!compiler || family.value_or(compiler->family) != compiler->family) {
      family.reset();
      break;
    }
    family = compiler->family;
    bounds += bound.substr(0, start) + compiler->version.text() + " ";
  }
  const auto range = VersionRange::parse(bounds);
  if (!family || (!range && !trim(bounds).empty())) {
    throw InvalidValue(value.line, formatted("'{}' is not a host compiler or a range of them", value.text),
                       R"(write it as gcc, gcc-11 or ">=clang-15")");
  }
  return [family, range](const Axes& axes) {
    return axes.compiler && axes.compiler->family == family &&
           (!range || (axes.compiler->version.precision() > 0 && range->holds_for(axes.compiler->version)));
  };
}

Test var_test(const std::string& name, const Node& value) {
  const std::string& literal = as_text(value);
  const bool is_range =
      literal.find_first_of("<>!") == 0 || (literal.ends_with(".x") && VersionRange::parse(literal));
  const auto range = is_range ? std::optional(as_range(value)) : std::nullopt;
  return [name, literal, range](const Axes& axes) {
    const Variable* var = find_var(axes.vars, name);
    if (var == nullptr || !range) {
      return var != nullptr && equal_ignoring_case(var->value, literal);
    }
    const auto version = Version::parse(var->value);
    return version && range->holds_for(*version);
  };
}

}  // namespace

Condition::Condition(const Node& map, const Strings& var_names, Findings& findings) : line_(map.line) {
  std::vector<Key> var_keys;
  for (const std::string& name : var_names) {
    var_keys.push_back({name, [&](const Node& values) {
                          add_clause(values, [&](const Node& value) { return var_test(name, value); });
                        }});
  }
  // An empty condition or value would hold for every entry, which is never what was meant.
  const auto read = [&](const Node& node, const std::vector<Key>& keys) {
    read_fields(node, "a condition", keys, findings);
    if (node.fields.empty() ||
        std::ranges::any_of(node.fields, [](const Field& f) { return f.value->is_null(); })) {
      throw InvalidValue(node.line, "this condition lacks a value to match",
                         "write one such as {cuda: 11.x}");
    }
  };
  std::vector<Key> keys{
      {"cuda", [&](const Node& values) { add_clause(values, cuda_test); }},
      {"platform", [&](const Node& values) { add_clause(values, platform_test); }},
      {"compiler", [&](const Node& values) { add_clause(values, compiler_test); }},
      {"name", [&](const Node& values) { add_clause(values, name_test); }},
      {"vars", [&](const Node& vars) { read(vars, var_keys); }},
  };
  keys.insert(keys.end(), var_keys.begin(), var_keys.end());
  read(map, keys);
}

void Condition::add_clause(const Node& values, const std::function<Test(const Node&)>& make_test) {
  std::vector<Test>& clause = clauses_.emplace_back();
  for (const Node* value : items_of(values)) {
    clause.push_back(make_test(*value));
  }
}

bool Condition::holds_for(const Axes& axes) const {
  const bool holds = std::ranges::all_of(clauses_, [&](const std::vector<Test>& clause) {
    return std::ranges::any_of(clause, [&](const Test& test) { return test(axes); });
  });
  has_held_ = has_held_ || holds;
  return holds;
}

}  // namespace gpumatrix

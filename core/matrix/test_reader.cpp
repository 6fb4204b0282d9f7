#include "core/matrix/test_reader.hpp"

#include "core/matrix/suite_reader.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

constexpr std::size_t max_launch_globs = 100;
constexpr std::size_t max_launch_glob_bytes = 1000;
constexpr std::size_t max_output_globs = 100;

/// Reads `launches`, which is either a boolean that turns tracing on or off, or a list of kernel globs.
void read_launches(const Node& node, const ValueReader& values, Test& test) {
  const std::optional<bool> flag = node.is_list() ? std::nullopt : parse_bool(as_text(node));
  if (flag) {
    test.trace = *flag;
    return;
  }
  const std::vector<const Node*> items = items_of(node);
  if (items.empty() || items.size() > max_launch_globs) {
    throw InvalidValue(
        node.line, formatted("'launches' must list 1 to {} globs, not {}", max_launch_globs, items.size()),
        "write true, false, or kernel names such as [blur, 'gemm_*']");
  }
  for (const Node* item : items) {
    const std::string glob(trim(values.read_text(*item)));
    if (glob.empty() || glob.size() > max_launch_glob_bytes) {
      throw InvalidValue(item->line,
                         formatted("a glob in 'launches' must be 1 to {} bytes long", max_launch_glob_bytes),
                         "use '*' for the rest of a long name");
    }
    test.launches.push_back(glob);
  }
}

Strings read_outputs(const Node& node, const ValueReader& values) {
  if (items_of(node).size() > max_output_globs) {
    throw InvalidValue(node.line,
                       formatted("'outputs' has more than the limit of {} globs", max_output_globs),
                       "name a folder, or use '*'", "too_large");
  }
  return values.read_globs(node);
}

/// Returns the name of one combination of a test: `name`, followed by the combination's value for each key
/// that lists several, as in "unit-cuda=12.2-backend=a".
std::string name_of_combination(const std::string& name, const Node& item, const Axes& axes) {
  const auto has_several = [](const Node& values) { return items_of(values).size() > 1; };
  Strings parts = name.empty() ? Strings() : Strings{name};
  if (const Node* cuda = item.find("cuda"); cuda != nullptr && has_several(*cuda)) {
    parts.push_back("cuda=" + axes.cuda_text());
  }
  if (const Node* vars = item.find("vars")) {
    for (const Field& field : vars->fields) {
      if (const Variable* var = find_var(axes.vars, field.key); var != nullptr && has_several(*field.value)) {
        parts.push_back(formatted("{}={}", var->name, var->value));
      }
    }
  }
  return join(parts, "-");
}

/// Reads one combination of a test. `axes` are the entry's, overridden by the test's `cuda` and `vars`.
Test read_test(const Node& item, const Node& entry_map, const Axes& axes, const ValueReader& entry_values) {
  ValueReader values = entry_values;
  if (values.is_whole_entry()) {
    values.axes = &axes;
  }
  Test test{.vars = axes.vars, .line = item.line};
  std::vector<Key> keys = values.job_keys(item, test.script, test.resources);
  keys.insert(keys.end(),
              {
                  {"name", [&](const Node& value) { test.name = as_name(value); }},
                  {"junit", [&](const Node& value) { test.junit = values.read_path(value); }},
                  {"outputs", [&](const Node& value) { test.outputs = read_outputs(value, values); }},
                  {"force_jit", [&](const Node& value) { test.force_jit = as_bool(value); }},
                  {"allow_failure", [&](const Node& value) { test.allow_failure = as_bool(value); }},
                  {"launches", [&](const Node& value) { read_launches(value, values, test); }},
                  {"cuda", nullptr},
                  {"vars", nullptr},
                  {"labels", [&](const Node& value) { test.labels = values.read_names(value); }},
                  {"image", [&](const Node& value) { test.image = values.read_text(value); }},
                  {"env", [&](const Node& value) { test.env = values.read_env(value); }},
                  {"pools", [&](const Node& value) { test.pools = values.read_platform_pools(value); }},
                  {"tiers", [&](const Node& value) { test.tiers = as_lower_names(value); }},
              });
  std::ranges::move(suite_keys(values, test), std::back_inserter(keys));
  const NodePtr inherited = only_keys(entry_map, {"labels", "image", "env", "pools"});
  const NodePtr merged = overlay(inherited, std::make_shared<Node>(item));
  read_fields(values.is_whole_entry() ? *merged : item, "a test", keys, values.findings);
  if (values.is_whole_entry()) {
    check_suite_keys(test);
  }
  if (item.find("cuda") != nullptr && axes.has_toolkit()) {
    test.cuda = axes.cuda;
  }
  test.name = name_of_combination(test.name, item, axes);
  return test;
}

}  // namespace

std::vector<Test> read_tests(const Node& node, const Node& entry_map, const ValueReader& entry_values) {
  if (items_of(node).empty()) {
    throw InvalidValue(node.line, "the list of tests is empty",
                       "write 'test: null' for an entry that only builds");
  }
  Budget& budget = entry_values.expansion.budget;
  const Axes entry_axes = entry_values.is_whole_entry() ? *entry_values.axes : Axes();
  std::vector<Test> tests;
  for (const Node* item : items_of(node)) {
    entry_values.findings.catch_errors(item->line, [&] {
      require_map(*item, "a test");
      for (const Axes& axes : expand_axes(entry_axes, *only_keys(*item, {"cuda", "vars"}))) {
        budget.add_job(item->line);
        tests.push_back(read_test(*item, entry_map, axes, entry_values));
        budget.add_test(tests.back());
      }
    });
  }
  return tests;
}

}  // namespace gpumatrix

#include "core/matrix/suite_reader.hpp"

#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// The most shards that a target time gives, unless the matrix sets `max`.
constexpr int default_max_shards = 16;

int read_number(const Node& node, std::string_view key, int lowest, int highest) {
  const auto number = parse_natural(as_text(node));
  if (!number || *number < lowest || *number > highest) {
    throw InvalidValue(node.line, formatted("'{}' must be a number from {} to {}, not '{}'", key, lowest,
                                            highest, as_text(node)));
  }
  return static_cast<int>(*number);
}

template <NamedEnum Enum>
Enum read_choice(const Node& node, std::string_view what, const std::string& fix) {
  if (const auto value = enum_named<Enum>(lower(as_text(node)))) {
    return *value;
  }
  throw InvalidValue(node.line, formatted("'{}' is not {}", as_text(node), what), fix);
}

ShardRequest read_shards(const Node& node, Findings& findings) {
  if (!node.is_map()) {
    const int count = read_number(node, "shards", 1, max_shards);
    return {.min = count, .max = count};
  }
  ShardRequest request;
  std::optional<int> max;
  read_fields(node, "'shards'",
              {{"target", [&](const Node& value) { request.target = as_duration(value); }},
               {"min", [&](const Node& value) { request.min = read_number(value, "min", 1, max_shards); }},
               {"max", [&](const Node& value) { max = read_number(value, "max", 1, max_shards); }}},
              findings);
  request.max = max.value_or(std::max(request.min, default_max_shards));
  if (node.find("target") == nullptr || request.target == Duration(0) || request.min > request.max) {
    throw InvalidValue(node.line, "'shards' needs a 'target' time, and a 'min' that is not above its 'max'",
                       "write a count such as 4, or {target: 10m}");
  }
  return request;
}

std::vector<SanitizerTool> read_tools(const Node& node) {
  std::vector<SanitizerTool> tools;
  for (const Node* item : items_of(node)) {
    add_unique(tools, read_choice<SanitizerTool>(*item, "a tool of compute-sanitizer",
                                                 "write memcheck, racecheck, initcheck or synccheck"));
  }
  return tools;
}

}  // namespace

std::vector<Key> suite_keys(const ValueReader& values, Test& test) {
  return {
      {"runner",
       [&](const Node& value) {
         test.runner = read_choice<Runner>(value, "a runner", "write gtest, ctest or pytest");
       }},
      {"shards", [&](const Node& value) { test.shards = read_shards(value, values.findings); }},
      {"share", [&](const Node& value) { test.share = read_number(value, "share", 1, max_share); }},
      {"retries", [&](const Node& value) { test.retries = read_number(value, "retries", 0, max_retries); }},
      {"sanitize", [&](const Node& value) { test.sanitize = read_tools(value); }},
      {"suppressions", [&](const Node& value) { test.suppressions = values.read_path(value); }},
  };
}

void check_suite_keys(const Test& test) {
  if (test.shards.target && !test.runner && test.junit.empty()) {
    throw InvalidValue(test.line, "a target time for 'shards' needs the times of the test's cases",
                       "add 'runner' or 'junit', or write a count", "missing_key");
  }
  if (!test.suppressions.empty() && test.sanitize.empty()) {
    throw InvalidValue(test.line, "'suppressions' has no effect without 'sanitize'",
                       "add 'sanitize: [memcheck]'", "missing_key");
  }
  const auto has_no_gpu = [](const Pool& pool) { return pool.gpus.is_none(); };
  if (!test.sanitize.empty() && !test.pools.empty() && std::ranges::all_of(test.pools, has_no_gpu)) {
    throw InvalidValue(test.line, "'sanitize' is set, but none of the test's pools has a GPU",
                       "add a pool, or remove 'sanitize'");
  }
}

}  // namespace gpumatrix

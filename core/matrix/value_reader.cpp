#include "core/matrix/value_reader.hpp"

#include <set>

#include "core/matrix/placeholders.hpp"
#include "core/matrix/pool_reader.hpp"
#include "core/matrix/script.hpp"
#include "core/text/format.hpp"
#include "core/text/glob.hpp"

namespace gpumatrix {
namespace {

/// The size limit for `env`. With the default stack size, Linux limits a new program's arguments and
/// environment to 2 MB in total.
constexpr std::size_t max_env_bytes = 1'000'000;
/// The most labels or packages that one job can ask for.
constexpr std::size_t max_names = 100;

}  // namespace

void require_variable_name(const std::string& name, int line) {
  const auto allowed = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  if (name.empty() || !std::ranges::all_of(name, allowed) || parse_natural(name.substr(0, 1))) {
    throw InvalidValue(line, formatted("'{}' is not a valid name for an environment variable", name),
                       "use letters, digits and '_', and do not start with a digit");
  }
  // These variables are reserved. If a job could change them, it might not use the toolkit or the GPU that
  // its result reports.
  const Strings reserved{"CUDA_VISIBLE_DEVICES", "CUDA_HOME", "CUDA_PATH", "CUDACXX", "CUDAHOSTCXX"};
  if (contains(reserved, name) || name.starts_with("GPUMATRIX_")) {
    throw InvalidValue(line, formatted("gpumatrix sets {} itself", name),
                       "choose the toolkit, compiler and GPUs with 'cuda', 'compiler' and 'pools'");
  }
}

std::string ValueReader::read_text(const Node& node) const {
  std::string value = parse_at(node, [&](const std::string& text) {
    return is_whole_entry() ? fill_placeholders(text, *axes) : text;
  });
  expansion.budget.add_text(value, node.line);
  return value;
}

std::string ValueReader::read_path(const Node& node) const {
  std::string path = read_text(node);
  if (!is_safe_relative_path(path)) {
    throw InvalidValue(node.line, formatted("'{}' is not a path inside the source folder", path),
                       "write a relative path with no '..'");
  }
  return path;
}

Strings ValueReader::read_globs(const Node& node) const {
  Strings globs;
  for (const Node* item : items_of(node)) {
    globs.push_back(read_path(*item));
  }
  return globs;
}

Environment ValueReader::read_env(const Node& map) const {
  require_map(map, "env");
  Environment env;
  std::size_t total_bytes = 0;
  for (const Field& field : map.fields) {
    require_variable_name(field.key, field.line);
    if (field.value->is_null()) {
      continue;
    }
    const std::string value = read_text(*field.value);
    env[field.key] = value;
    require_exportable(field.key, value, field.line);
    total_bytes += field.key.size() + value.size();
    if (total_bytes > max_env_bytes) {
      throw InvalidValue(field.line, "'env' is larger than the limit of " + format_size(max_env_bytes),
                         "put long values into files in your source tree", "too_large");
    }
  }
  return env;
}

Strings ValueReader::read_names(const Node& node) const {
  const std::vector<const Node*> items = items_of(node);
  if (items.size() > max_names) {
    throw InvalidValue(node.line, formatted("this list has more than the limit of {} names", max_names), "",
                       "too_large");
  }
  std::set<std::string> names;
  for (const Node* item : items) {
    const Node filled{.kind = Node::Kind::scalar, .line = item->line, .text = read_text(*item)};
    if (is_whole_entry() || !filled.text.contains("${")) {
      names.insert(lower(as_name(filled)));
    }
  }
  return {names.begin(), names.end()};
}

std::vector<Pool> ValueReader::read_platform_pools(const Node& node) const {
  std::vector<Pool> pools = read_pools(node, named_pools, findings);
  std::erase_if(pools, [&](const Pool& pool) {
    return is_whole_entry() && pool.platform && pool.platform != axes->platform;
  });
  return pools;
}

std::vector<Key> ValueReader::job_keys(const Node& map, Script& script, Resources& resources) const {
  // Each script is built once and cached, so that entries share it.
  const auto read_script = [&](const Node& value) {
    const NodePtr& run = map.field("run")->value;
    if (!expansion.scripts.contains(run)) {
      expansion.scripts.emplace(run, join_script(as_texts(value)));
    }
    script.run = expansion.scripts.at(run);
  };
  return {
      {"run", read_script},
      {"timeout", [&](const Node& value) { script.timeout = as_duration(value); }},
      {"cpus", [&](const Node& value) { resources.cpus = as_count(value); }},
      {"memory", [&](const Node& value) { resources.memory_bytes = as_size(value); }},
  };
}

}  // namespace gpumatrix

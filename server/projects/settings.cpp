#include "server/projects/settings.hpp"

#include "core/matrix/fields.hpp"
#include "core/matrix/matrix.hpp"
#include "core/matrix/pool_reader.hpp"
#include "core/protocol/repository.hpp"
#include "core/text/format.hpp"
#include "core/text/glob.hpp"

namespace gpumatrix::server {
namespace {

/// Returns `glob` with a letter in place of each wildcard, so that the rules for plain names can check it.
std::string without_wildcards(std::string glob) {
  std::ranges::replace(glob, '*', 'x');
  return glob;
}

std::string read_name(const Node& node) {
  if (!is_plain_name(without_wildcards(as_text(node)))) {
    throw InvalidValue(node.line, formatted("'{}' is not a valid project name", node.text),
                       "give the value of a matrix's 'project' key, in which '*' may stand for any text");
  }
  return node.text;
}

bool read_is_public(const Node& node) {
  const std::string word = lower(as_text(node));
  if (word != "public" && word != "private") {
    throw InvalidValue(node.line,
                       formatted("'visibility' must be 'public' or 'private', not '{}'", node.text));
  }
  return word == "public";
}

Strings read_repositories(const Node& list) {
  Strings globs;
  for (const Node* item : items_of(list)) {
    const std::string example = without_wildcards(as_text(*item));
    if (!example.starts_with('/') && lower(repository_name(example).value_or("none/")) != lower(example)) {
      throw InvalidValue(item->line, formatted("'{}' is not the name of a repository", item->text),
                         "write HOST/PATH without a scheme or '.git', such as github.com/acme/*");
    }
    globs.push_back(item->text);
  }
  return globs;
}

ProjectSettings read_project(const Node& map, std::span<const Pool> named_pools, Findings& findings) {
  ProjectSettings project;
  read_fields(
      map, "a project",
      {{"name", [&](const Node& value) { project.name = read_name(value); }},
       {"visibility", [&](const Node& value) { project.is_public = read_is_public(value); }},
       {"max_priority", [&](const Node& value) { project.max_priority = parse_at(value, parse_priority); }},
       {"pools", [&](const Node& value) { project.pools = read_pools(value, named_pools, findings); }},
       {"repositories", [&](const Node& value) { project.repositories = read_repositories(value); }},
       {"max_gpus", [&](const Node& value) { project.max_gpus = as_count(value); }}},
      findings);
  if (map.find("name") == nullptr) {
    throw InvalidValue(map.line, "this project has no 'name'", "to match all other projects, write name: '*'",
                       "missing_key");
  }
  // An empty value looks as if it allowed nothing, so it must not allow everything.
  for (const Field& field : map.fields) {
    if (field.value->is_null() || items_of(*field.value).empty()) {
      throw InvalidValue(field.line, formatted("'{}' is empty", field.key),
                         "give it a value, or remove the key to impose no limit");
    }
  }
  return project;
}

}  // namespace

std::optional<std::vector<GpuSelector>> ProjectSettings::allowed_gpus(Platform platform) const {
  if (pools.empty()) {
    return std::nullopt;
  }
  std::vector<GpuSelector> selectors;
  for (const Pool& pool : pools) {
    if (pool.platform.value_or(platform) == platform && !pool.gpus.is_none()) {
      selectors.push_back(pool.gpus);
      // A pool's `count` does not decide which GPUs belong to it.
      selectors.back().count = 1;
    }
  }
  return selectors;
}

const ProjectSettings& Projects::settings_of(const std::string& project) const {
  static const ProjectSettings unlimited;
  const auto found = std::ranges::find_if(
      items, [&](const ProjectSettings& item) { return glob_matches(lower(item.name), lower(project)); });
  return found == items.end() ? unlimited : *found;
}

bool Projects::has_visibility(bool is_public) const {
  return std::ranges::any_of(items, [&](const ProjectSettings& item) { return item.is_public == is_public; });
}

Projects read_projects(const Node& list, std::span<const Pool> named_pools, Findings& findings) {
  Projects projects;
  for (const Node* item : items_of(list)) {
    findings.catch_errors(item->line, [&] {
      ProjectSettings project = read_project(*item, named_pools, findings);
      if (const std::string& earlier = projects.settings_of(project.name).name; !earlier.empty()) {
        throw InvalidValue(item->line,
                           formatted("the settings for '{}' would never apply, because '{}' comes first",
                                     project.name, earlier),
                           "list each project once, and put names with '*' last");
      }
      projects.items.push_back(std::move(project));
    });
  }
  return projects;
}

}  // namespace gpumatrix::server

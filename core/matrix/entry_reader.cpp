#include "core/matrix/entry_reader.hpp"

#include "core/cuda/toolkit_facts.hpp"
#include "core/matrix/needs.hpp"
#include "core/matrix/pool_reader.hpp"
#include "core/matrix/test_reader.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

Strings read_secrets(const Node& node) {
  Strings names = as_texts(node);
  for (const std::string& name : names) {
    require_variable_name(name, node.line);
  }
  return names;
}

Compression read_compression(const Node& node) {
  if (const auto mode = enum_named<Compression>(lower(as_text(node)))) {
    return *mode;
  }
  throw InvalidValue(node.line, formatted("'{}' is not a compression mode", node.text),
                     "use one of: none, speed, balance, size");
}

/// Reads the keys of an entry, in either of the modes that ValueReader has.
class EntryReader {
public:
  explicit EntryReader(const ValueReader& values) : values_(values) {}

  /// Reads `map` into an Entry. `what` names the map in messages, and `keys` are allowed in addition to the
  /// keys of an entry.
  Entry read(const Node& map, std::string_view what, std::vector<Key> keys) {
    Entry entry;
    std::ranges::move(entry_keys(map, entry), std::back_inserter(keys));
    read_fields(map, what, keys, values_.findings);
    for (const Field& field : map.fields) {
      entry.key_lines[lower(field.key)] = field.line;
    }
    return entry;
  }

private:
  /// Returns the keys that an entry may have. The first five have no reader, because expand_axes() reads
  /// them.
  std::vector<Key> entry_keys(const Node& map, Entry& entry) {
    return {
        {"name", nullptr},
        {"cuda", nullptr},
        {"platform", nullptr},
        {"compiler", nullptr},
        {"vars", nullptr},
        {"needs", [&](const Node& value) { entry.needs = read_needs(value, values_.findings); }},
        {"labels", [&](const Node& value) { entry.labels = values_.read_names(value); }},
        {"packages", [&](const Node& value) { entry.packages = values_.read_names(value); }},
        {"audit", [&](const Node& value) { entry.audit = as_bool(value); }},
        {"archs", [&](const Node& value) { read_archs(value, entry); }},
        {"supports", [&](const Node& value) { entry.supports = read_supports(value); }},
        {"pools", [&](const Node& value) { entry.pools = values_.read_platform_pools(value); }},
        {"image", [&](const Node& value) { entry.image = values_.read_text(value); }},
        {"env", [&](const Node& value) { entry.env = values_.read_env(value); }},
        {"secrets", [&](const Node& value) { entry.secrets = read_secrets(value); }},
        {"compress", [&](const Node& value) { entry.compress = read_compression(value); }},
        {"build", [&](const Node& value) { read_build(value, entry); }},
        {"prune", [&](const Node& value) { entry.prune = read_prune_rules(value); }},
        {"test", [&](const Node& value) { entry.tests = read_tests(value, map, values_); }},
        {"max_size", [&](const Node& value) { entry.max_size_bytes = as_size(value); }},
        {"budget", [&](const Node& value) { entry.budget = read_budget(value); }},
        {"rehearse_jit", [&](const Node& value) { entry.rehearse_jit = as_bool(value); }},
        {"one_of", [&](const Node& value) { entry.one_of = as_texts(value); }},
        {"allow_partial", [&](const Node& value) { entry.allow_partial = as_texts(value); }},
        {"allow_failure", [&](const Node& value) { entry.allow_failure = as_bool(value); }},
        {"queue_timeout", [&](const Node& value) { entry.queue_timeout = as_duration(value); }},
        {"cache", [&](const Node& value) { entry.cache = as_bool(value); }},
        {"tiers", [&](const Node& value) { entry.tiers = as_lower_names(value); }},
    };
  }

  /// Resolves an arch list for the entry's toolkit. When only the defaults, a row or a rule is validated, the
  /// toolkit is not known yet, so the newest known toolkit is used just to check the syntax.
  [[nodiscard]] ArchList resolve(ArchRequest request, int line) const {
    request.wish = request.wish && values_.is_whole_entry();
    try {
      return resolve_archs(request, values_.is_whole_entry() ? toolkit_facts(values_.axes->cuda).archs
                                                             : known_toolkits().back().archs);
    } catch (const InputError& error) {
      throw InvalidValue(line, error.what(), error.fix(), "invalid_archs");
    }
  }

  /// Reads `archs`, which is either a list of archs, or a map with the keys `from` and `ptx`.
  void read_archs(const Node& node, Entry& entry) {
    ArchRequest& request = entry.arch_request;
    const Node* words = &node;
    if (node.is_map()) {
      request.wish = true;
      read_fields(node, "archs",
                  {{"from", nullptr},
                   {"ptx", [&](const Node& value) { request.newest_ptx = read_newest_ptx(value); }}},
                  values_.findings);
      words = node.find("from");
    }
    if (words != nullptr) {
      request.words = join(as_texts(*words), " ");
      entry.archs = resolve(request, words->line);
    } else if (values_.is_whole_entry()) {
      throw InvalidValue(node.line, "'archs' is a map, but has no 'from'",
                         "list the archs under 'from', such as 'from: [7.0, 9.0]'", "missing_key");
    }
  }

  /// Reads the `ptx` key inside `archs`. Returns true for `newest`, and false for `none`.
  static bool read_newest_ptx(const Node& node) {
    const std::string word = lower(as_text(node));
    if (word != "newest" && word != "none") {
      throw InvalidValue(node.line, formatted("'ptx' must be 'newest' or 'none', not '{}'", node.text),
                         "to get PTX for a specific arch, list it in 'from', such as 8.0+PTX");
    }
    return word == "newest";
  }

  GrowthBudget read_budget(const Node& map) {
    GrowthBudget budget;
    read_fields(map, "budget",
                {{"size", [&](const Node& value) { budget.size = as_growth_limit(value); }},
                 {"spills", [&](const Node& value) { budget.spills = as_bool(value); }}},
                values_.findings);
    return budget;
  }

  Supports read_supports(const Node& map) {
    Supports supports;
    read_fields(
        map, "supports",
        {
            {"gpus", [&](const Node& value) { supports.gpus = read_gpu_names(value); }},
            {"future", [&](const Node& value) { supports.future = as_bool(value); }},
            {"driver", [&](const Node& value) { supports.driver = parse_at(value, parse_oldest_driver); }},
            {"jit", [&](const Node& value) { supports.jit = as_bool(value); }},
        },
        values_.findings);
    return supports;
  }

  void read_build(const Node& map, Entry& entry) {
    if (map.kind == Node::Kind::scalar && is_none(map)) {
      entry.has_build = false;
      return;
    }
    std::vector<Key> keys = values_.job_keys(map, entry.build, entry.resources);
    keys.push_back({"artifacts", [&](const Node& value) { entry.artifacts = values_.read_globs(value); }});
    read_fields(map, "build", keys, values_.findings);
  }

  void read_keep(const Node& node, PruneRule& rule) const {
    const std::string words = join(as_texts(node), " ");
    if (equal_ignoring_case(words, "auto") || equal_ignoring_case(words, "all")) {
      rule.keep = equal_ignoring_case(words, "all") ? Keep::all : Keep::promised;
      return;
    }
    const ArchList list = resolve({.words = words}, node.line);
    if (list.mode != ArchList::Mode::listed) {
      throw InvalidValue(node.line, formatted("a pruning rule cannot keep '{}'", words),
                         "write auto, all, or a list such as [sm_70, compute_75]");
    }
    rule.keep = Keep::listed;
    rule.targets = list.targets;
  }

  std::vector<PruneRule> read_prune_rules(const Node& node) {
    std::vector<PruneRule> rules;
    for (const Node* item : items_of(node)) {
      PruneRule& rule = rules.emplace_back(PruneRule{.line = item->line});
      const auto globs = [&](const Node& value) { rule.globs = values_.read_globs(value); };
      read_fields(*item, "a pruning rule",
                  {{"libraries", globs},
                   {"artifacts", globs},
                   {"keep", [&](const Node& value) { read_keep(value, rule); }},
                   {"recompress", [&](const Node& value) { rule.recompress = as_bool(value); }}},
                  values_.findings);
      const Node* libraries = item->find("libraries");
      const Node* artifacts = item->find("artifacts");
      const Node* given = libraries != nullptr ? libraries : artifacts;
      const bool incomplete = given == nullptr || items_of(*given).empty() || item->find("keep") == nullptr;
      if ((libraries != nullptr && artifacts != nullptr) || (incomplete && values_.is_whole_entry())) {
        throw InvalidValue(item->line, "a pruning rule needs 'keep', and either 'libraries' or 'artifacts'",
                           R"(write it as {libraries: ["libnpp*_static.a"], keep: [sm_80, compute_80]})",
                           "missing_key");
      }
      rule.scope = libraries != nullptr ? PruneScope::libraries : PruneScope::artifacts;
      if (rule.recompress && (libraries != nullptr || rule.keep == Keep::all)) {
        throw InvalidValue(
            item->line, "'recompress' works only in a rule that prunes artifacts",
            "remove it, or write the rule as {artifacts: [out/*.so], keep: auto, recompress: true}");
      }
    }
    return rules;
  }

  ValueReader values_;
};

}  // namespace

void check_layer(const Node& layer, std::string_view what, const std::vector<Key>& extra_keys,
                 std::span<const Pool> named_pools, Findings& findings) {
  ExpansionState expansion;
  EntryReader({.named_pools = named_pools, .expansion = expansion, .findings = findings})
      .read(layer, what, extra_keys);
  for (const std::string_view axis : {"name", "cuda", "platform", "compiler", "vars"}) {
    findings.catch_errors(layer.line, [&] { expand_axes({}, *only_keys(layer, {axis})); });
  }
}

Entry read_entry(const Node& merged, const Axes& axes, int line, std::span<const Pool> named_pools,
                 ExpansionState& expansion, Findings& findings) {
  expansion.budget.add_job(line);
  Findings entry_findings;
  // An entry without a toolkit ignores the keys that tell a toolkit what to do, which it often inherits from
  // the defaults.
  const NodePtr map = axes.has_toolkit() ? std::make_shared<Node>(merged)
                                         : without_keys(merged, {"archs", "compress", "prune", "packages"});
  const ValueReader values{
      .axes = &axes, .named_pools = named_pools, .expansion = expansion, .findings = entry_findings};
  Entry entry = EntryReader(values).read(*map, "an entry", {});
  entry.audit = entry.audit && entry.has_build && (axes.has_toolkit() || map->find("audit") != nullptr);
  entry.id = axes.id();
  entry.axes = axes;
  entry.line = line;
  expansion.budget.add_entry(entry);
  for (Finding& finding : entry_findings.sorted()) {
    finding.entry = entry.id;
    findings.add(std::move(finding));
  }
  return entry;
}

}  // namespace gpumatrix

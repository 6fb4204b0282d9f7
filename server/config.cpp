#include "server/config.hpp"

#include "core/matrix/fields.hpp"
#include "core/matrix/pool_reader.hpp"
#include "core/matrix/yaml.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::server {

Config load_config(const fs::path& path) {
  const std::string text = path.empty() ? "" : decode_text(read_file(path, max_yaml_bytes));
  Config config;
  Findings findings;
  if (const NodePtr root = parse_yaml(text, findings); root && !root->is_null()) {
    findings.guard(root->line, [&] {
      read_fields(*root, "the server's config",
                  {{"pools", [&](const Node& value) { config.pools = read_pools(value, {}, findings); }}},
                  findings);
    });
  }
  if (findings.has_errors()) {
    const auto render = [&](const Finding& finding) { return render_finding(finding, path.string(), text); };
    throw InputError(formatted("the config has errors\n{}", trim(join(findings.sorted(), "", render))));
  }
  return config;
}

}  // namespace gpumatrix::server

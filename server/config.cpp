#include "server/config.hpp"

#include "core/matrix/fields.hpp"
#include "core/matrix/yaml.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::server {

namespace {

std::string normalize_url(const std::string& text) {
  const net::Address address = net::parse_address(text);
  return (address.tls ? "https://" : "http://") + address.host_header() + address.prefix;
}

}  // namespace

Config load_config(const fs::path& path) {
  const std::string text = path.empty() ? "" : decode_text(read_file(path, max_yaml_bytes));
  const fs::path folder = path.empty() ? path : fs::absolute(path).parent_path();
  Config config;
  Findings findings;
  if (const NodePtr root = parse_yaml(text, findings); root && !root->is_null()) {
    findings.catch_errors(root->line, [&] {
      read_fields(
          *root, "the server's config",
          {{"url", [&](const Node& value) { config.url = parse_at(value, normalize_url); }},
           {"pools",
            [&](const Node& value) {
              ConfiguredPools pools = read_configured_pools(value, folder, findings);
              config.pools = std::move(pools.named);
              config.launched = std::move(pools.launched);
            }},
           {"notify", [&](const Node& value) { config.notify = read_destinations(value, folder, findings); }},
           {"projects", nullptr}},
          findings);
      // Projects refer to pools, which may come later in the file.
      if (const Node* projects = root->find("projects")) {
        config.projects = read_projects(*projects, config.pools, findings);
      }
    });
  }
  if (findings.has_errors()) {
    throw InputError(formatted("the server's config file has errors\n{}",
                               trim(render_findings(findings.sorted(), path.string(), text))));
  }
  return config;
}

}  // namespace gpumatrix::server

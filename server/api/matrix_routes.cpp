#include "core/protocol/check_report.hpp"
#include "core/text/encoding.hpp"
#include "server/api/routes.hpp"
#include "server/farm/matrices.hpp"

namespace gpumatrix::server::routes {

net::Response list_matrices(const Call& call, Body /*body*/) {
  return page_response(call, call.store.matrices.list(call.text("cursor"), call.limit() + 1),
                       &MatrixSummary::name);
}

net::Response get_matrix(const Call& call, Body /*body*/) {
  MatrixView matrix = find_matrix(call.store, call.arguments.front(), call.number("revision"));
  matrix.findings = load_matrix(matrix.text, call.named_pools).findings;
  return json_response(matrix);
}

net::Response put_matrix(const Call& call, Body body) {
  return json_response(
      save_matrix(call.arguments.front(), body, call.store, call.named_pools, call.farm.now()));
}

net::Response check_text(const Call& call, Body body) {
  return json_response(check_report(load_matrix(decode_text(body), call.named_pools)));
}

net::Response check_stored(const Call& call, Body /*body*/) {
  return check_text(call, find_matrix(call.store, call.arguments.front(), call.number("revision")).text);
}

net::Response list_revisions(const Call& call, Body /*body*/) {
  const std::string name = find_matrix(call.store, call.arguments.front(), std::nullopt).name;
  return page_response(call, call.store.matrices.revisions(name, call.before(), call.limit() + 1),
                       &MatrixSummary::revision);
}

}  // namespace gpumatrix::server::routes

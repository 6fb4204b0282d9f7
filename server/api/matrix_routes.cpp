#include "core/protocol/check_report.hpp"
#include "core/text/encoding.hpp"
#include "server/api/routes.hpp"
#include "server/farm/matrices.hpp"

namespace gpumatrix::server::routes {
namespace {

MatrixView stored_matrix(const Call& call) {
  return find_matrix(call.store, call.arguments.front(), call.number("revision"));
}

net::Response check_response(const Call& call, const std::string& text) {
  return json_response(check_report(load_matrix(text, call.named_pools)));
}

}  // namespace

net::Response list_matrices(const Call& call, Body /*body*/) {
  return page_response(call,
                       call.store.matrices.list(call.token.projects, call.text("cursor"), call.limit() + 1),
                       &MatrixSummary::name);
}

net::Response get_matrix(const Call& call, Body /*body*/) {
  return in_background([&call, stored = stored_matrix(call)] {
    MatrixView matrix = stored;
    matrix.findings = load_matrix(matrix.text, call.named_pools).findings;
    return json_response(matrix);
  });
}

net::Response put_matrix(const Call& call, Body body) {
  return in_background(
      [&] { return check_new_matrix(call.arguments.front(), body, call.named_pools); },
      [&call, base = call.number("base_revision")](const NewMatrix& checked) {
        return json_response(save_matrix(call.store, checked, base, call.token, call.farm.now()));
      });
}

net::Response check_text(const Call& call, Body body) {
  return in_background([&] { return check_response(call, decode_text(body)); });
}

net::Response check_stored(const Call& call, Body /*body*/) {
  return in_background([&call, text = stored_matrix(call).text] { return check_response(call, text); });
}

net::Response list_revisions(const Call& call, Body /*body*/) {
  const std::string name = find_matrix(call.store, call.arguments.front(), std::nullopt).name;
  return page_response(call, call.store.matrices.revisions(name, call.before(), call.limit() + 1),
                       &MatrixSummary::revision);
}

}  // namespace gpumatrix::server::routes

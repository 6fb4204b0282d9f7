#include "server/api/routes.hpp"
#include "server/farm/case_failures.hpp"

namespace gpumatrix::server::routes {
namespace {

/// A list of cases ends after this many, so that no page has to skip more.
constexpr std::int64_t max_listed_cases = 10'000;

}  // namespace

net::Response list_case_history(const Call& call, Body /*body*/) {
  const CaseFilter filter{.project = call.text("project"),
                          .pool = call.text("pool"),
                          .entry = call.text("entry"),
                          .flaky = call.flag("flaky"),
                          .reach = call.token.projects};
  const std::int64_t skipped = std::min(call.number("cursor").value_or(0), max_listed_cases);
  const std::int64_t count = std::min(skipped + call.limit() + 1, max_listed_cases);
  return in_background([&call, filter, count] {
    return offset_page_response(call, call.store.open_reader()->test_cases.list(filter, count));
  });
}

net::Response list_case_failures(const Call& call, Body /*body*/) {
  return in_background([&call, run = find_run(call), job = call.number("job")] {
    return offset_page_response(call, find_case_failures(run, job, *call.store.open_reader()));
  });
}

}  // namespace gpumatrix::server::routes

#include "server/api/routes.hpp"
#include "server/fleet.hpp"

namespace gpumatrix::server::routes {

net::Response list_workers(const Call& call, Body /*body*/) {
  return sorted_page_response(call, view_workers(call.farm.scheduler()), &WorkerView::id);
}

net::Response list_pools(const Call& call, Body /*body*/) {
  return json_response(Page<PoolView>{.items = view_pools(call.farm.scheduler(), call.config)});
}

}  // namespace gpumatrix::server::routes

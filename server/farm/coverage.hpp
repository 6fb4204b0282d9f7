#pragma once

#include "server/store/store.hpp"

namespace gpumatrix::server {

/// Where each entry of a run is predicted to run: by its audit, or else by its archs. Without `driver`, each
/// is judged on the one that it promises.
RunCoverage run_coverage(RunId run, const std::optional<DriverVersion>& driver, Store& store);

}  // namespace gpumatrix::server

#include "cli/client/checkout.hpp"

#include "cli/support/ci.hpp"

namespace gpumatrix::cli {

Captured ask_checkout(const fs::path& folder, const std::string& command) {
  return run_git(folder,
                 split((CiJob::current().commit.empty() ? "" : "-c safe.directory=* ") + command, " "));
}

}  // namespace gpumatrix::cli

#include "core/protocol/client_messages.hpp"

#include "core/text/format.hpp"

namespace gpumatrix {

std::string JobView::title() const {
  return entry + " " + step();
}

std::string JobView::step() const {
  if (!pool) {
    return "build";
  }
  return formatted("{} on {}{}", test.empty() ? "test" : test, *pool, force_jit ? " (forced JIT)" : "");
}

}  // namespace gpumatrix

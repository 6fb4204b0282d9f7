#include "net/http.hpp"

namespace gpumatrix::net {

std::string value_of(const Parameters& parameters, std::string_view name) {
  const auto found = parameters.find(name);
  return found == parameters.end() ? std::string() : found->second;
}

}  // namespace gpumatrix::net

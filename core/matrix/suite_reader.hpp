#pragma once

#include "core/matrix/value_reader.hpp"

namespace gpumatrix {

/// Returns the keys of a test that are defined in suite.hpp. They store their values in `test`.
std::vector<Key> suite_keys(const ValueReader& values, Test& test);

/// Throws InvalidValue if one of those keys needs another that the test does not have.
void check_suite_keys(const Test& test);

}  // namespace gpumatrix

#pragma once

#include <span>

#include "core/matrix/entry.hpp"
#include "core/matrix/fields.hpp"

namespace gpumatrix {

/// Checks the keys and values of the defaults, a row or a rule by themselves, so that a mistake is found
/// even where no entry ends up using it. `extra_keys` are allowed beside an entry's.
void check_layer(const Node& layer, std::string_view what, const std::vector<Key>& extra_keys,
                 std::span<const Pool> named_pools, Findings& findings);

/// Reads one entry from the merged layers that apply to it.
Entry read_entry(const Node& merged, const Axes& axes, std::span<const Pool> named_pools, Findings& findings);

}  // namespace gpumatrix

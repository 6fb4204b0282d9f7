#pragma once

#include <vector>

#include "core/matrix/condition.hpp"

namespace gpumatrix {

struct Rule {
  Condition when;
  /// The rule's entry keys.
  NodePtr keys;
};

/// One entry before it is read: its axes, and the layers that apply to it merged into one map.
struct RowEntry {
  Axes axes;
  NodePtr merged;
};

/// Multiplies a row out and lays the rules between the defaults and the row. A rule may set `compiler` or
/// `vars`, and so multiply an entry further; later rules see the result. Throws InvalidValue.
std::vector<RowEntry> expand_row(const NodePtr& defaults, const std::vector<Rule>& rules, const NodePtr& row);

}  // namespace gpumatrix

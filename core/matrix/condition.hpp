#pragma once

#include <functional>
#include <vector>

#include "core/matrix/axes.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {

/// A rule's `when`, or an item of `exclude`: it holds if every key matches, each by any of its values.
class Condition {
public:
  /// `var_names` are all the vars that the file defines, so that a mistyped key is not taken for one.
  Condition(const Node& map, const Strings& var_names, Findings& findings);

  [[nodiscard]] bool holds_for(const Axes& axes) const;
  /// Whether holds_for has ever said yes. A condition that never holds is most often a typing mistake.
  [[nodiscard]] bool has_held() const { return has_held_; }
  [[nodiscard]] int line() const { return line_; }

private:
  using Test = std::function<bool(const Axes&)>;

  void add_clause(const Node& values, const std::function<Test(const Node&)>& make_test);

  std::vector<std::vector<Test>> clauses_;
  int line_;
  mutable bool has_held_ = false;
};

}  // namespace gpumatrix

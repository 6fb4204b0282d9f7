#pragma once

#include <map>

#include "core/protocol/requirements.hpp"

namespace gpumatrix::server {

/// The running attempts that are assigned to one GPU, and the rule for whether one more may join them.
class GpuHolders {
public:
  void add(AttemptId attempt, const Requirements& requirements) {
    holders_[attempt] = {.share = requirements.share, .group = requirements.share_group};
  }
  void remove(AttemptId attempt) { holders_.erase(attempt); }
  /// Records that a holder has started (+1) or stopped (-1) lending the GPU while it downloads its inputs.
  void adjust_lender_count(int change) { lenders_ += change; }

  [[nodiscard]] int count() const { return static_cast<int>(holders_.size()); }
  /// True if every holder is willing to share the GPU.
  [[nodiscard]] bool is_shared() const {
    return std::ranges::all_of(holders_, [](const auto& holder) { return holder.second.share > 1; });
  }
  /// True if a job may be assigned to the GPU too. Either the only holder is still downloading, or the job
  /// and all holders are in one share group and each of them allows this many jobs.
  [[nodiscard]] bool admits(const Requirements& requirements) const {
    const auto has_room = [&](const auto& holder) {
      return holder.second.group == requirements.share_group && count() < holder.second.share;
    };
    return (count() == 1 && lenders_ == 1) ||
           (count() < requirements.share && std::ranges::all_of(holders_, has_room));
  }

private:
  /// The terms on which one attempt holds the GPU.
  struct Holder {
    int share = 1;
    std::string group;
  };

  std::map<AttemptId, Holder> holders_;
  int lenders_ = 0;
};

}  // namespace gpumatrix::server

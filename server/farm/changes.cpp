#include "server/farm/changes.hpp"

#include "server/farm/causes.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_changes = 1000;

}  // namespace

void ChangeFinder::add_base_job(const JobView& job) {
  if (const std::optional<JobView> whole = merge_shards(job)) {
    unmatched_.emplace(whole->key, result_of(*whole));
  }
}

std::optional<JobView> ChangeFinder::merge_shards(const JobView& job) {
  if (job.shards == 1) {
    return job;
  }
  if (job.shard == 0 || job.is_worse_than(worst_shard_)) {
    worst_shard_ = job;
  }
  if (job.shard + 1 < job.shards) {
    return std::nullopt;
  }
  JobView whole = worst_shard_;
  whole.key.erase(whole.key.rfind('#'));
  whole.shards = 1;
  return whole;
}

void ChangeFinder::add_job(const JobView& job) {
  const std::optional<JobView> whole = merge_shards(job);
  if (!whole) {
    return;
  }
  const Result after = result_of(*whole);
  const auto before = unmatched_.extract(whole->key);
  if (!before) {
    changes_.push_back({.kind = ChangeKind::added, .title = after.title, .after = after.outcome});
  } else if (const auto kind = compare(before.mapped(), after)) {
    changes_.push_back(
        {.kind = *kind, .title = after.title, .before = before.mapped().outcome, .after = after.outcome});
  }
}

RunChanges ChangeFinder::finish(bool is_narrowed) {
  if (!is_narrowed) {
    for (const auto& [key, before] : unmatched_) {
      changes_.push_back({.kind = ChangeKind::removed, .title = before.title, .before = before.outcome});
    }
  }
  std::ranges::stable_sort(changes_, {}, &JobChange::kind);
  const std::int64_t total = std::ssize(changes_);
  changes_.resize(std::min(changes_.size(), max_changes));
  return {.changes = std::move(changes_), .total = total};
}

ChangeFinder::Result ChangeFinder::result_of(const JobView& job) {
  Result result{.title = job.title(), .outcome = {.id = job.id, .state = job.state, .excused = job.excused}};
  if (job.attempt && !job.attempt->gpus.empty()) {
    result.outcome.driver = job.attempt->gpus.front().driver;
  }
  if (job.state == JobState::passed) {
    result.outcome.cause = join(caveat_codes(job.caveats), ", ");
    result.cause_key = result.outcome.cause;
  } else if (has_ended(job.state)) {
    const JobCause cause = cause_of(job);
    result.outcome.cause = cause.text;
    // Only a failure is compared by its cause. In other states the cause may name machines and times, which
    // differ between runs, so only the reason code is compared.
    result.cause_key = job.state == JobState::failed ? job.reason + cause.key : job.reason;
  }
  return result;
}

std::optional<ChangeKind> ChangeFinder::compare(const Result& before, const Result& after) {
  const JobState from = before.outcome.state;
  const JobState to = after.outcome.state;
  if (!has_ended(to) || (from == to && before.cause_key == after.cause_key)) {
    return std::nullopt;
  }
  if (from == JobState::passed && to == JobState::failed) {
    return ChangeKind::broke;
  }
  if (from == JobState::failed && to == JobState::passed) {
    return ChangeKind::fixed;
  }
  return ChangeKind::changed;
}

}  // namespace gpumatrix::server

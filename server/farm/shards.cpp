#include "server/farm/shards.hpp"

#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

/// Returns why the shards did not run each listed case once, or an empty string if they did.
std::string find_miscount(const std::vector<ShardFacts>& shards) {
  const CaseChecksum listed = shards.front().listed;
  CaseChecksum reported;
  for (const ShardFacts& shard : shards) {
    if (shard.listed != listed) {
      return formatted(
          "the test's shards listed different cases ({} in one and {} in another); the list must be "
          "the same in every process and on every GPU of the pool",
          listed.count, shard.listed.count);
    }
    reported += shard.reported;
  }
  if (reported != listed) {
    return formatted("the test lists {}, but its shards did not report each exactly once; they reported {}",
                     count_of(static_cast<std::size_t>(listed.count), "case"), reported.count);
  }
  return {};
}

}  // namespace

ShardPlan plan_shards(std::vector<CaseTime> cases, int shards) {
  std::ranges::stable_sort(cases, std::greater(), &CaseTime::time);
  ShardPlan plan(static_cast<std::size_t>(shards));
  std::vector<Duration> loads(plan.size());
  for (CaseTime& test : cases) {
    const auto lightest = std::ranges::min_element(loads);
    // Count a case that is too fast to measure as 1 ms, so that such cases are spread out too.
    *lightest += std::max(test.time, Duration(1));
    plan[static_cast<std::size_t>(lightest - loads.begin())].push_back(std::move(test.key));
  }
  return plan;
}

AttemptResult judge_shards(const CellSpec& test, AttemptResult result, std::span<const AttemptFacts> others) {
  std::vector<AttemptFacts> all(others.begin(), others.end());
  all.push_back(result);
  std::vector<ShardFacts> shards;
  Strings missed = test.launches;
  std::int64_t launches = 0;
  bool has_passed_case = false;
  bool is_fully_traced = true;
  bool has_all_names = true;
  for (const AttemptFacts& facts : all) {
    shards.push_back(facts.shard.value_or(ShardFacts()));
    std::erase_if(missed,
                  [&](const std::string& glob) { return !contains(shards.back().missed_launches, glob); });
    launches += std::min<std::int64_t>(facts.gpu_work.value_or(GpuWork()).launches, INT64_MAX / max_shards);
    has_passed_case = has_passed_case || (facts.tests && facts.tests->passed > 0);
    is_fully_traced = is_fully_traced && facts.gpu_work;
    has_all_names = has_all_names && !facts.has_unnamed_kernels;
  }
  result.shard = shards.back();
  result.shard->total_launches = is_fully_traced ? std::optional(launches) : std::nullopt;

  const auto fail = [&](const char* reason, const std::string& detail) {
    static_cast<Status&>(result) = {.state = JobState::failed, .reason = reason, .detail = detail};
  };
  if (const std::string miscount = test.runner ? find_miscount(shards) : ""; !miscount.empty()) {
    fail(reason::cases, miscount);
  } else if (test.runner && !has_passed_case) {
    fail(reason::no_tests, "none of the test's shards has a case that ran");
  } else if (!missed.empty() && is_fully_traced && has_all_names) {
    fail(reason::launches,
         formatted("no shard of the test launched a kernel that matches '{}'", join(missed, "' or '")));
  } else {
    result.unconfirmed_launches = missed;
  }
  return result;
}

}  // namespace gpumatrix::server

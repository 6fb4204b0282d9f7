#include "server/farm/tested.hpp"

#include "core/text/format.hpp"

#include <set>

namespace gpumatrix::server {
namespace {

/// The results of an entry's cells on one compute capability and one major driver version.
struct Results {
  std::vector<const Gpu*> gpus;
  std::set<std::string> passed_tests;
  std::optional<JobId> passed_job;
  std::optional<JobId> failed_job;
};

/// True if the cell's result counts toward coverage. A cell that forces JIT compilation does not count,
/// because a user's GPU may load different code. Nor does a pass that is not known to have used the GPU.
bool has_result(const CellResult& cell, std::span<const CellResult> cells) {
  // The cases of one shard may need no GPU, so it is enough that some shard of the test has used one.
  const auto is_tested_sibling = [&](const CellResult& other) {
    return other.tested && other.spec.test == cell.spec.test && other.spec.pool == cell.spec.pool;
  };
  const bool is_tested =
      cell.tested || (cell.spec.is_shard() && std::ranges::any_of(cells, is_tested_sibling));
  return !cell.spec.force_jit &&
         (cell.state == JobState::failed || (cell.state == JobState::passed && is_tested));
}

/// Returns the name under which a cell is counted. Each shard and each sanitizer counts as a test of its own.
std::string name_of_test(const CellSpec& spec) {
  const std::string shard = spec.is_shard() ? formatted("@{}#{}", spec.pool, spec.shard) : "";
  return spec.test + spec.variant() + shard;
}

/// Summarizes the results on one kind of GPU. If none failed, the state is `partial` when a test in `cells`
/// could have run on these GPUs but has not passed on one.
TestedOn summarize(const Results& results, std::span<const CellResult> cells) {
  std::set<std::string> missing_tests;
  std::optional<JobId> missing_job;
  for (const CellResult& cell : cells) {
    const auto is_accepted = [&](const Gpu* gpu) { return cell.spec.gpus.matches(*gpu); };
    if (!cell.spec.force_jit && !results.passed_tests.contains(name_of_test(cell.spec)) &&
        std::ranges::any_of(results.gpus, is_accepted)) {
      missing_tests.insert(name_of_test(cell.spec));
      missing_job = missing_job.value_or(cell.job);
    }
  }
  TestedOn tested{.state = TestedState::passed,
                  .passed = static_cast<int>(results.passed_tests.size()),
                  .expected = static_cast<int>(results.passed_tests.size() + missing_tests.size()),
                  .job = results.passed_job.value_or(0)};
  if (results.failed_job) {
    tested.state = TestedState::failed;
    tested.job = *results.failed_job;
  } else if (missing_job) {
    tested.state = TestedState::partial;
    tested.job = *missing_job;
  }
  return tested;
}

}  // namespace

std::vector<TestedOn> summarize_tests(std::span<const CellResult> cells,
                                      const std::optional<DriverVersion>& driver) {
  // The key is the GPU's capability and the driver's major version.
  std::map<std::pair<Capability, int>, Results> results_by_target;
  for (const CellResult& cell : cells) {
    if (!cell.gpu || !has_result(cell, cells) || (driver && std::is_neq(driver->compare(cell.gpu->driver)))) {
      continue;
    }
    Results& results = results_by_target[{cell.gpu->capability, cell.gpu->driver.part(0)}];
    results.gpus.push_back(&*cell.gpu);
    if (cell.state == JobState::failed) {
      results.failed_job = results.failed_job.value_or(cell.job);
    } else {
      results.passed_tests.insert(name_of_test(cell.spec));
      results.passed_job = results.passed_job.value_or(cell.job);
    }
  }
  std::vector<TestedOn> summary;
  for (const auto& [target, results] : results_by_target) {
    TestedOn& tested = summary.emplace_back(summarize(results, cells));
    tested.gpu = target.first.sm_name();
    tested.driver = std::to_string(target.second);
  }
  return summary;
}

}  // namespace gpumatrix::server

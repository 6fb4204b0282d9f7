#include "core/matrix/budget.hpp"

#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

std::size_t bytes_of(std::string_view text) {
  return sizeof(std::string) + text.size();
}

std::size_t bytes_of_all(const Strings& texts) {
  std::size_t bytes = 0;
  for (const std::string& text : texts) {
    bytes += bytes_of(text);
  }
  return bytes;
}

std::size_t bytes_of_vars(const Variables& vars) {
  std::size_t bytes = 0;
  for (const Variable& var : vars) {
    bytes += bytes_of(var.name) + var.value.size();
  }
  return bytes;
}

/// Returns an upper bound on a test's number of jobs. With `force_jit`, every pool is counted twice, even if
/// it cannot run the PTX.
std::size_t max_job_count(const Test& test) {
  const std::size_t variants = (test.force_jit ? 2 : 1) + test.sanitize.size();
  return std::max<std::size_t>(test.pools.size(), 1) * variants * static_cast<std::size_t>(test.shards.max);
}

}  // namespace

void Budget::add_job(int line) {
  add(1, 0, line);
}

void Budget::add_text(std::string_view text, int line) {
  add(0, bytes_of(text), line);
}

void Budget::add_vars(const Variables& vars, int line) {
  add(0, bytes_of_vars(vars), line);
}

void Budget::add_test(const Test& test) {
  // Every job of the test gets a copy of these strings. add_text() counted the first copy when it was read,
  // so they are added below only for the other `jobs - 1` jobs.
  std::size_t filled_bytes = test.image.size() + test.junit.size() + test.suppressions.size() +
                             bytes_of_all(test.launches) + bytes_of_all(test.outputs) +
                             bytes_of_all(test.labels);
  for (const auto& [name, value] : test.env) {
    filled_bytes += name.size() + bytes_of(value);
  }
  std::size_t tiers = bytes_of_all(test.tiers);
  for (const Pool& pool : test.pools) {
    tiers += bytes_of_all(pool.tiers);
  }
  const std::size_t jobs = max_job_count(test);
  add(jobs - 1, (jobs - 1) * filled_bytes + jobs * (test.name.size() + bytes_of_vars(test.vars)) + tiers,
      test.line);
}

void Budget::add_entry(const Entry& entry) {
  std::size_t jobs = 1;
  for (const Test& test : entry.tests) {
    jobs += max_job_count(test);
  }
  const std::size_t bytes_per_job = entry.id.size() + entry.arch_request.words.size() +
                                    bytes_of_all(entry.secrets) + bytes_of_all(entry.packages);
  std::size_t shared_bytes = bytes_of_all(entry.allow_partial) + bytes_of_all(entry.one_of) +
                             bytes_of_all(entry.tiers) + entry.supports.gpus.size() * sizeof(GpuGroup) +
                             entry.prune.size() * sizeof(PruneRule) + entry.needs.size() * sizeof(Need);
  for (const Pool& pool : entry.pools) {
    shared_bytes += sizeof(Pool) + bytes_of_all(pool.tiers);
  }
  add(0, jobs * bytes_per_job + shared_bytes, entry.line);
}

void Budget::add(std::size_t jobs, std::size_t bytes, int line) {
  jobs_ += jobs;
  bytes_ += bytes;
  if (jobs_ > max_jobs) {
    throw OverBudget(line, formatted("the matrix expands to more than {} jobs", max_jobs),
                     "list fewer entries, tests or pools, or split the file");
  }
  if (bytes_ > max_settings_bytes) {
    throw OverBudget(line,
                     formatted("the settings of the matrix's jobs add up to more than {}",
                               format_size(max_settings_bytes)),
                     "each job has a copy of 'env' and 'vars'; move long values into the script or a file");
  }
}

}  // namespace gpumatrix

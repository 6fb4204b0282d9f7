#pragma once

#include <stdexcept>

#include "core/matrix/entry.hpp"
#include "core/matrix/finding.hpp"

namespace gpumatrix {

/// The maximum number of jobs in a matrix, including those that run only when their tier is selected.
inline constexpr std::size_t max_jobs = 100'000;
/// The maximum size of the settings (`env`, `vars` and so on) of all jobs together. Scripts are not counted,
/// because jobs share them.
inline constexpr std::size_t max_settings_bytes = 100'000'000;

/// Thrown when a matrix exceeds max_jobs or max_settings_bytes. It does not derive from InputError, because
/// the matrix reader records an InputError and carries on, whereas this error must stop it.
class OverBudget : public std::runtime_error {
public:
  OverBudget(int line, const std::string& cause, std::string fix)
      : std::runtime_error(cause), line_(line), fix_(std::move(fix)) {}

  [[nodiscard]] Finding finding() const {
    return {.code = "too_large", .line = line_, .message = what(), .fix = fix_};
  }

private:
  int line_;
  std::string fix_;
};

/// Counts jobs and bytes while a matrix is expanded, so that a small file cannot exhaust the memory. Every
/// method throws OverBudget when a limit is exceeded. `line` is the line that such an error is reported at.
class Budget {
public:
  /// Counts one build or test. Call this before reading the job's settings.
  void add_job(int line);
  /// Counts the size of a string. Call this after placeholders such as `${cuda}` have been filled in.
  void add_text(std::string_view text, int line);
  void add_vars(const Variables& vars, int line);
  /// Counts a test's jobs beyond the first, which add_job() has counted, and their copies of its settings. A
  /// test has one job for each pool, variant and shard.
  void add_test(const Test& test);
  /// Counts the size of an entry's settings, including those that are copied into each of its jobs.
  void add_entry(const Entry& entry);

private:
  void add(std::size_t jobs, std::size_t bytes, int line);

  std::size_t jobs_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace gpumatrix

#pragma once

#include <span>

#include "core/matrix/job_spec.hpp"

namespace gpumatrix::server {

/// A long field of a job's spec, such as its script. It is stored once per run, however many jobs use it.
struct SharedField {
  /// Identifies the field within its run.
  int number = 0;
  std::string name;
  /// The field's value, encoded as JSON.
  std::string value;
};

/// A job in the form in which it is stored.
struct JobRow {
  /// True for a test whose only input is its entry's build.
  bool tests_build = false;
  /// The jobs that this one needs, as positions among the run's rows. All of them come before this row.
  std::vector<std::size_t> inputs;
  /// A JSON object with the short fields of the job's spec. The long fields are stored as SharedFields.
  std::string spec;
  /// A JSON array with the SharedField::number of each long field of the job's spec.
  std::string shared_numbers;
  /// The shared fields that no earlier job of the run uses. They must be stored together with this row.
  std::vector<SharedField> new_fields;
  /// The JSON of the test's ShardPlan if this is its first shard, and otherwise empty.
  std::string shard_plan;

  /// Returns the size of the spec and of the new shared fields together.
  [[nodiscard]] std::size_t bytes() const;
};

/// Converts all of a run's job specs to rows, moving their long fields into shared fields. Each job must
/// come after the builds that it needs.
std::vector<JobRow> make_job_rows(std::span<const JobSpec> jobs);

}  // namespace gpumatrix::server

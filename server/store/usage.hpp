#pragma once

#include "core/protocol/project_messages.hpp"
#include "server/scheduler/decisions.hpp"
#include "server/store/database.hpp"

namespace gpumatrix::server {

/// Selects and groups the rows of a usage report. An empty filter matches everything.
struct UsageQuery {
  /// The first and the last day, as format_day() writes them.
  std::string from;
  std::string to;
  std::string project;
  std::string pool;
  /// The only projects that the caller may see. See Token::projects.
  Strings reach;
  bool by_day = false;
  bool by_project = true;
  bool by_pool = true;
};

/// Returns the day in UTC, such as "2026-03-01".
std::string format_day(Time time);

/// Adds up the GPU time and the queue time of each project and pool, by day.
class Usage {
public:
  explicit Usage(Database& database) : database_(database) {}

  void record(const AttemptStarted& decision, Time now);
  void record(const AttemptEnded& decision, Time now);
  /// Counts the time of a batch of the busy GPUs that have not been counted for a minute. Call this
  /// regularly.
  void count_running_attempts(Time now);
  /// Leaves out the time since the GPUs were last counted. Call this when the server starts, because it
  /// cannot know how long attempts went on without it.
  void skip_downtime(Time now);

  /// Returns the totals, sorted by day, project and pool.
  std::vector<UsageRow> totals(const UsageQuery& query);

private:
  /// Divides the GPU's time since it was last counted among the attempts that have held it.
  void count_gpu_time(const std::string& uuid, Time now);
  void add(const UsageRow& row);

  Database& database_;
};

}  // namespace gpumatrix::server

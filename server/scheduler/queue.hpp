#pragma once

#include <list>
#include <map>
#include <set>

#include "server/scheduler/decisions.hpp"

namespace gpumatrix::server {

/// A job's turn. The lesser goes first.
struct Turn {
  int lowness = 0;
  /// Of its project.
  int running = 0;
  JobId job = 0;

  auto operator<=>(const Turn&) const = default;
};

/// The jobs that are ready: higher priorities first, then the project with the fewest running jobs, then the
/// oldest.
class Queue {
public:
  /// Jobs that the same workers can take. Placing a job costs by the number of lanes, not of jobs.
  struct Lane {
    Needs needs;
    Strings lost_on;
    /// By priority and project.
    std::map<std::pair<int, std::string>, std::set<JobId>> jobs;
    int size = 0;
  };
  using Place = std::list<Lane>::iterator;

  Place add(const OpenJob& job);
  void remove(const OpenJob& job, Place place);
  void count_running(const std::string& project, int change);

  [[nodiscard]] Turn first_in(const Lane& lane) const;
  [[nodiscard]] const std::list<Lane>& lanes() const { return lanes_; }

private:
  std::list<Lane> lanes_;
  std::map<std::string, int> running_;
};

}  // namespace gpumatrix::server

#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "core/protocol/client_messages.hpp"

namespace gpumatrix::cli {

/// Shows a run on stderr as it goes. In a pipe, each change is a plain line. On a terminal, each ended job
/// is a line, and below those a block that is redrawn shows what runs and what waits.
class Progress {
public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Takes all of a run's jobs, or only those that changed.
  void update(const RunView& run);
  void note(const std::string& line);

private:
  struct Seen {
    JobView job;
    /// When it came to its state, by our own clock.
    Time since;
  };

  [[nodiscard]] std::string line_for(const JobView& job, const JobView* before) const;
  [[nodiscard]] Strings live_lines() const;
  void print_above(const std::string& lines);

  bool live_;
  Time started_ = system_time();
  std::mutex mutex_;
  RunId run_ = 0;
  std::map<JobId, Seen> jobs_;
  std::size_t drawn_lines_ = 0;
  std::jthread ticker_;
};

}  // namespace gpumatrix::cli

#pragma once

#include <functional>
#include <stop_token>

#include "worker/process/environment.hpp"

namespace gpumatrix::worker {

struct Command {
  /// The first is a path, or a name to look up on this process's PATH.
  Strings arguments;
  /// Empty for this process's own.
  fs::path folder;
  Environment environment = own_environment();
  Duration time_limit = std::chrono::minutes(1);
};

struct Exit {
  /// One of these two is set.
  std::optional<int> code;
  std::optional<int> signal;
  /// We ended it. It has not succeeded then, whatever code it left with.
  bool timed_out = false;
  bool stopped = false;

  [[nodiscard]] bool succeeded() const { return code == 0 && !timed_out && !stopped; }
};

using OutputHandler = std::function<void(std::string_view)>;

/// Runs a command in a session of its own, with no input, and kills its process group when it ends. At the
/// time limit or a stop, the group gets SIGTERM, and SIGKILL a few seconds later. Without `on_errors`,
/// stderr goes to `on_output` too, in the order written. Throws std::system_error if it cannot start.
Exit run_process(const Command& command, const std::stop_token& stop, const OutputHandler& on_output,
                 const OutputHandler& on_errors = {});

struct Captured {
  Exit exit;
  std::string output;
  std::string errors;

  /// What went wrong, in the program's words if it had any.
  [[nodiscard]] std::string complaint() const;
};

/// For tools whose output is small.
Captured capture(const Command& command, const std::stop_token& stop = {});

/// "SIGSEGV (Segmentation fault)".
std::string describe_signal(int signal);

}  // namespace gpumatrix::worker

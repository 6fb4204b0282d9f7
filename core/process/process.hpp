#pragma once

#include <sys/types.h>

#include <functional>
#include <future>
#include <stop_token>

#include "core/process/environment.hpp"
#include "core/text/units.hpp"

namespace gpumatrix {

/// The user and groups that a command runs as.
struct Identity {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> other_groups;
};

/// A command to run, and the conditions in which it runs.
struct Command {
  /// The first argument is a path, or a name to look up on this process's PATH.
  Strings arguments;
  /// The working directory. Empty to use that of this process.
  fs::path folder;
  Environment environment = own_environment();
  Duration time_limit = std::chrono::minutes(1);
  /// A command prefix that sets up a sandbox and runs its remaining arguments there. The wrapper itself does
  /// not get `environment`.
  Strings wrapper;
  /// The user to run as. Only root can set this.
  std::optional<Identity> identity;
  /// The program that supervises the command (see supervisor.hpp), as returned by write_small_supervisor().
  /// If empty, another instance of this program is used.
  fs::path supervisor_path;
  /// The descriptor to use as standard input, which is otherwise empty. If it is a terminal, it becomes the
  /// command's controlling terminal and receives the command's output too.
  std::optional<int> input;
  /// The files through which the command joins its cgroups before it starts. The supervisor stays outside
  /// them, so that it survives when the command exceeds a limit.
  std::vector<fs::path> cgroup_files;
};

/// How a command ended.
struct Exit {
  /// Either `code` or `signal` is set, unless the command could not be killed.
  std::optional<int> code;
  std::optional<int> signal;
  /// These two flags tell whether the command was terminated by its time limit or by a stop request. Such a
  /// command has not succeeded, whatever its exit code.
  bool timed_out = false;
  bool stopped = false;
  /// This future is valid only if some of the command's processes survived SIGKILL, which happens when they
  /// are stuck in the GPU driver. It becomes ready once they have exited.
  std::shared_future<void> stuck;
  /// The CPU time of the command and of the descendants that ended before it, and the peak resident memory of
  /// the largest of those processes.
  Duration cpu_time{0};
  std::int64_t largest_process_bytes = 0;

  [[nodiscard]] bool succeeded() const { return code == 0 && !timed_out && !stopped; }
};

/// Receives a command's output, a chunk at a time.
using OutputHandler = std::function<void(std::string_view)>;

/// Runs a command in a new session, under a supervisor process (see supervisor.hpp), and returns when the
/// command and all its descendants have exited. At the time limit or on a stop request, they all get SIGTERM,
/// and SIGKILL a few seconds later. Without `on_errors`, stderr goes to `on_output` too, in the order
/// written. Throws std::system_error if the command cannot start, and std::runtime_error if the supervisor
/// dies or is signaled.
Exit run_process(const Command& command, const std::stop_token& stop, const OutputHandler& on_output,
                 const OutputHandler& on_errors = {});

/// The exit status, stdout and stderr of a finished command.
struct Captured {
  Exit exit;
  std::string output;
  std::string errors;

  /// Describes the failure in one line, using the program's own output if there is any.
  [[nodiscard]] std::string failure_message() const;
};

/// Runs a command and collects its output in memory. Use it only for tools whose output is small.
Captured capture(const Command& command, const std::stop_token& stop = {});

/// Returns a text such as "SIGSEGV (Segmentation fault)".
std::string describe_signal(int signal);

}  // namespace gpumatrix

#include "worker/process/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <mutex>
#include <system_error>

#include "core/text/format.hpp"

namespace gpumatrix::worker {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr Duration termination_grace = 3s;
/// A `tee` behind the script may still be writing when the script has ended.
constexpr Duration output_grace = 500ms;
/// For kernels and sandboxes without pidfd_open.
constexpr Duration exit_poll_interval = 10ms;
constexpr Duration longest_poll = 1h;
constexpr std::size_t pipe_bytes = 65'536;
constexpr std::size_t max_complaint_bytes = 1000;

struct Pipe {
  Descriptor reader;
  Descriptor writer;

  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw_errno("make a pipe");
    }
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }

  /// Hands on what can be read now, and closes the pipe at its end.
  void pump(const OutputHandler& handler) {
    std::string bytes(pipe_bytes, '\0');
    const ssize_t count = TEMP_FAILURE_RETRY(::read(reader.get(), bytes.data(), bytes.size()));
    if (count <= 0) {
      reader = Descriptor();
    } else {
      handler(std::string_view(bytes).substr(0, static_cast<std::size_t>(count)));
    }
  }
};

class SpawnSettings {
public:
  SpawnSettings(const fs::path& folder, int output, int errors) {
    ::posix_spawn_file_actions_init(&actions_);
    ::posix_spawn_file_actions_addopen(&actions_, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_adddup2(&actions_, output, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions_, errors, STDERR_FILENO);
    // Asio's sockets are not close-on-exec.
    ::posix_spawn_file_actions_addclosefrom_np(&actions_, STDERR_FILENO + 1);
    if (!folder.empty()) {
      ::posix_spawn_file_actions_addchdir_np(&actions_, folder.c_str());
    }
    ::posix_spawnattr_init(&attributes_);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    ::posix_spawnattr_setflags(&attributes_,
                               POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    ::posix_spawn_file_actions_destroy(&actions_);
    ::posix_spawnattr_destroy(&attributes_);
  }

  [[nodiscard]] pid_t spawn(Strings arguments, const Environment& environment) const {
    Strings variables;
    for (const auto& [name, value] : environment) {
      variables.push_back(formatted("{}={}", name, value));
    }
    // A child holds every open file of ours until it has started, and a program that is open for writing
    // cannot be run. One at a time, so that none still holds an artifact when that artifact's job starts.
    static std::mutex starting;
    const std::scoped_lock lock(starting);
    pid_t pid = 0;
    const int error = ::posix_spawnp(&pid, arguments.front().c_str(), &actions_, &attributes_,
                                     pointers_to(arguments).data(), pointers_to(variables).data());
    if (error != 0) {
      throw std::system_error(error, std::generic_category(), "cannot run " + arguments.front());
    }
    return pid;
  }

private:
  static std::vector<char*> pointers_to(Strings& strings) {
    std::vector<char*> pointers;
    for (std::string& text : strings) {
      pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

/// A child that leads its own process group. It is reaped last, so the group's id cannot be reused while
/// we may still signal it.
class Child {
public:
  explicit Child(pid_t pid) : pid_(pid), exit_event_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    signal_group(SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
  }

  void signal_group(int signal) const { ::kill(-pid_, signal); }
  [[nodiscard]] const Descriptor& exit_event() const { return exit_event_; }

  /// Fills in the code or the signal if the child has ended, and says whether it has.
  bool read_exit(Exit& exit) const {
    siginfo_t info{};
    if (::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
      throw_errno("wait for a process");
    }
    if (info.si_pid != 0) {
      (info.si_code == CLD_EXITED ? exit.code : exit.signal) = info.si_status;
    }
    return info.si_pid != 0;
  }

private:
  pid_t pid_;
  Descriptor exit_event_;
};

/// Both pipes of a child, and who gets what comes through them.
struct Outputs {
  const OutputHandler& on_output;
  const OutputHandler& on_errors;
  Pipe output;
  Pipe errors;

  [[nodiscard]] bool open() const { return output.reader || errors.reader; }

  /// Waits for output or for one of two other events, and hands the output on.
  void pump(Duration patience, int event, int other_event) {
    std::array<pollfd, 4> watched{{{.fd = output.reader.get(), .events = POLLIN},
                                   {.fd = errors.reader.get(), .events = POLLIN},
                                   {.fd = event, .events = POLLIN},
                                   {.fd = other_event, .events = POLLIN}}};
    ::poll(watched.data(), watched.size(), static_cast<int>(std::clamp(patience, 0ms, longest_poll).count()));
    if (watched[0].revents != 0) {
      output.pump(on_output);
    }
    if (watched[1].revents != 0) {
      errors.pump(on_errors);
    }
  }
};

Duration time_until(SteadyClock::time_point deadline) {
  return std::chrono::ceil<Duration>(deadline - SteadyClock::now());
}

Exit supervise(const Child& child, Outputs& outputs, Duration time_limit, const std::stop_token& stop) {
  const Descriptor stop_event(::eventfd(0, EFD_CLOEXEC));
  const std::stop_callback on_stop(stop, [&] { ::eventfd_write(stop_event.get(), 1); });
  Exit exit;
  auto deadline = SteadyClock::now() + time_limit;
  while (!child.read_exit(exit)) {
    const bool ending = exit.timed_out || exit.stopped;
    if (time_until(deadline) <= 0ms || (stop.stop_requested() && !ending)) {
      child.signal_group(ending ? SIGKILL : SIGTERM);
      (stop.stop_requested() ? exit.stopped : exit.timed_out) = true;
      deadline = SteadyClock::now() + termination_grace;
      continue;
    }
    outputs.pump(child.exit_event() ? time_until(deadline) : exit_poll_interval, child.exit_event().get(),
                 ending ? -1 : stop_event.get());
  }
  for (deadline = SteadyClock::now() + output_grace; outputs.open() && time_until(deadline) > 0ms;) {
    outputs.pump(time_until(deadline), -1, -1);
  }
  return exit;
}

}  // namespace

Exit run_process(const Command& command, const std::stop_token& stop, const OutputHandler& on_output,
                 const OutputHandler& on_errors) {
  Outputs outputs{.on_output = on_output, .on_errors = on_errors};
  const Descriptor& errors = on_errors ? outputs.errors.writer : outputs.output.writer;
  const Child child(SpawnSettings(command.folder, outputs.output.writer.get(), errors.get())
                        .spawn(command.arguments, command.environment));
  outputs.output.writer = Descriptor();
  outputs.errors.writer = Descriptor();
  return supervise(child, outputs, command.time_limit, stop);
}

std::string Captured::complaint() const {
  if (exit.timed_out) {
    return "it took too long";
  }
  if (exit.signal) {
    return "it was killed by " + describe_signal(*exit.signal);
  }
  const std::string words = join(split(errors.empty() ? output : errors, "\r\n"), " ");
  return words.empty() ? formatted("exit code {}", exit.code.value_or(0))
                       : words.substr(0, max_complaint_bytes);
}

Captured capture(const Command& command, const std::stop_token& stop) {
  Captured captured;
  captured.exit = run_process(
      command, stop, [&](std::string_view bytes) { captured.output += bytes; },
      [&](std::string_view bytes) { captured.errors += bytes; });
  return captured;
}

std::string describe_signal(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name == nullptr ? formatted("signal {}", signal)
                         : formatted("SIG{} ({})", name, ::sigdescr_np(signal));
}

}  // namespace gpumatrix::worker

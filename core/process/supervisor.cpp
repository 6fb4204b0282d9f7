#include "core/process/supervisor.hpp"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ranges>

#include "core/files/paths.hpp"
#include "core/process/spawn.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

using namespace std::chrono_literals;
using supervisor::Report;
using supervisor::socket_descriptor;
using SteadyClock = std::chrono::steady_clock;

/// How long descendants may outlive the command. For example, a `tee` may still be writing its output.
constexpr Duration straggler_grace = 500ms;
constexpr Duration kill_interval = 20ms;
/// After SIGTERM has killed the command, the supervisor waits this long to see if it is signaled too, which
/// would mean a shutdown. Slurm signals a job's processes one by one, and may reach the command first.
constexpr Duration shutdown_signal_timeout = 300ms;
/// A request starts with its length, in this many decimal digits.
constexpr std::size_t length_digits = 10;

/// The command that the parent asks the supervisor to run.
struct Request {
  std::string program;
  std::string folder;
  /// The user ID, the group ID and then the supplementary groups. Empty to keep the supervisor's identity.
  std::vector<gid_t> ids;
  Strings arguments;
  Strings variables;
  int cgroup_count = 0;
};

/// Reads exactly `size` bytes from the parent.
std::string receive(std::size_t size) {
  std::string bytes(size, '\0');
  if (TEMP_FAILURE_RETRY(::recv(socket_descriptor, bytes.data(), size, MSG_WAITALL)) != std::ssize(bytes)) {
    throw std::runtime_error("the supervisor's request is incomplete");
  }
  return bytes;
}

/// Reads and decodes the request. Each field is a letter for its kind, followed by its text and a NUL.
Request read_request() {
  Request request;
  const std::string fields = receive(std::stoul(receive(length_digits)));
  for (const std::string& field : split(fields, std::string_view("\0", 1))) {
    const std::string text = field.substr(1);
    if (field.front() == 'p') {
      request.program = text;
    } else if (field.front() == 'f') {
      request.folder = text;
    } else if (field.front() == 'i') {
      request.ids.push_back(static_cast<gid_t>(std::stoul(text)));
    } else if (field.front() == 'c') {
      request.cgroup_count = std::stoi(text);
    } else if (field.front() == 'a') {
      request.arguments.push_back(text);
    } else {
      request.variables.push_back(text);
    }
  }
  return request;
}

void send_report(Report::Kind kind, int value) {
  const auto to_duration = [](const timeval& time) {
    return std::chrono::ceil<Duration>(std::chrono::seconds(time.tv_sec) +
                                       std::chrono::microseconds(time.tv_usec));
  };
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access): glibc declares the field in a union.
  const std::int64_t largest_kibibytes = usage.ru_maxrss;
  const Report report{.kind = kind,
                      .value = static_cast<std::uint8_t>(value),
                      .cpu_time = to_duration(usage.ru_utime) + to_duration(usage.ru_stime),
                      .largest_process_bytes = largest_kibibytes * 1024};
  ::send(socket_descriptor, &report, sizeof report, MSG_NOSIGNAL);
}

/// Switches to the user and groups in `ids`, and forbids gaining privileges. Returns false on failure.
bool switch_user(std::span<const gid_t> ids) {
  // The job's user must own the output pipes, or opening /dev/stdout fails.
  return ::fchown(STDOUT_FILENO, ids[0], ids[1]) == 0 && ::fchown(STDERR_FILENO, ids[0], ids[1]) == 0 &&
         ::setgroups(ids.size() - 1, &ids[1]) == 0 && ::setgid(ids[1]) == 0 && ::setuid(ids[0]) == 0 &&
         ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

/// Moves this process into the cgroups that the parent has opened. Returns false on failure.
bool join_cgroups(int count) {
  return std::ranges::all_of(std::views::iota(0, count), [](int index) {
    const Descriptor members(supervisor::first_cgroup_descriptor + index);
    return ::write(members.get(), "0", 1) == 1;
  });
}

/// Starts a new session. If stdin is a terminal, makes it the controlling terminal, which a shell needs for
/// Ctrl-C and job control.
bool start_session() {
  return ::setsid() >= 0 && (::isatty(STDIN_FILENO) == 0 || ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0);
}

/// Executes the command in the forked child. On failure, reports errno to the parent and exits.
[[noreturn]] void exec_command(Request& request) {
  sigset_t none;
  ::sigemptyset(&none);
  if (join_cgroups(request.cgroup_count) && start_session() &&
      (request.ids.empty() || switch_user(request.ids)) && ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
      (request.folder.empty() || ::chdir(request.folder.c_str()) == 0) &&
      ::pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0) {
    ::execve(request.program.c_str(), to_c_strings(request.arguments).data(),
             to_c_strings(request.variables).data());
  }
  send_report(Report::Kind::cannot_start, errno);
  ::_exit(1);
}

/// Returns the parent of the process whose /proc folder is given, or nullopt if the process is gone.
std::optional<pid_t> parent_of(const fs::path& process) {
  try {
    // The format is "PID (NAME) STATE PARENT …", where the name can contain any character.
    const std::string stat = File::open(process / "stat").read(512);
    const Strings fields = split(stat.substr(stat.rfind(')') + 1), " ");
    return fields.size() < 2 ? std::nullopt : std::optional(std::stoi(fields[1]));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

void signal_descendants(int signal) {
  // As PID 1 of a sandbox, the supervisor sees only its descendants, so it can simply signal every process.
  if (::getpid() == 1) {
    ::kill(-1, signal);
    return;
  }
  std::multimap<pid_t, pid_t> children;
  for (const fs::path& process : entries_matching("/proc", "[0-9]*")) {
    if (const auto parent = parent_of(process)) {
      children.emplace(*parent, std::stoi(process.filename()));
    }
  }
  std::vector<pid_t> parents{::getpid()};
  while (!parents.empty()) {
    const pid_t parent = parents.back();
    parents.pop_back();
    while (const auto child = children.extract(parent)) {
      ::kill(child.mapped(), signal);
      parents.push_back(child.mapped());
    }
  }
}

/// True if a process was killed by SIGTERM, or exited with the code that a shell uses to report that.
bool died_of_sigterm(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) == 128 + SIGTERM : WTERMSIG(status) == SIGTERM;
}

/// Starts a command, reports how it ends, and kills any descendants that it leaves behind.
class Supervisor {
public:
  explicit Supervisor(Request request) {
    sigset_t signals;
    ::sigemptyset(&signals);
    for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) {
      ::sigaddset(&signals, signal);
    }
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    signals_ = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    // Ignore EINVAL, because older releases of qemu-user do not support this call.
    const bool subreaper_ok = ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 || errno == EINVAL;
    command_pid_ = signals_ && subreaper_ok ? ::fork() : -1;
    if (command_pid_ < 0) {
      send_report(Report::Kind::cannot_start, errno);
    } else if (command_pid_ == 0) {
      exec_command(request);
    }
  }

  /// Handles events until no descendant is left.
  void run() {
    while (reap()) {
      if (kill_at_ && SteadyClock::now() >= *kill_at_) {
        signal_descendants(SIGKILL);
      }
      await_event();
    }
  }

private:
  /// Reaps the children that have exited. Returns true if any child is still running.
  bool reap() {
    while (true) {
      int status = 0;
      const pid_t pid = ::waitpid(-1, &status, WNOHANG | __WALL);
      if (pid <= 0) {
        return pid == 0;
      }
      if (pid == command_pid_) {
        report_exit(status);
      }
    }
  }

  void report_exit(int status) {
    // A shutdown that kills the command signals the supervisor too. Report that signal first, so that the
    // shutdown is not mistaken for a failure of the command.
    if (!sent_sigterm_ && died_of_sigterm(status)) {
      await_shutdown_signal();
    }
    read_signals();
    if (WIFEXITED(status)) {
      send_report(Report::Kind::exited, WEXITSTATUS(status));
    } else {
      send_report(Report::Kind::killed, WTERMSIG(status));
    }
    kill_at_ = kill_at_.value_or(SteadyClock::now() + straggler_grace);
  }

  void await_shutdown_signal() {
    const auto deadline = SteadyClock::now() + shutdown_signal_timeout;
    while (!kill_at_ && SteadyClock::now() < deadline) {
      pollfd signals{.fd = signals_.get(), .events = POLLIN};
      ::poll(&signals, 1, static_cast<int>(kill_interval.count()));
      read_signals();
    }
  }

  /// Waits for a signal or for a message from the parent, and handles it.
  void await_event() {
    std::array<pollfd, 2> watched{{{.fd = signals_.get(), .events = POLLIN},
                                   {.fd = parent_closed_ ? -1 : socket_descriptor, .events = POLLIN}}};
    ::poll(watched.data(), watched.size(), kill_at_ ? static_cast<int>(kill_interval.count()) : -1);
    read_signals();
    if (watched[1].revents == 0) {
      return;
    }
    if (char byte = 0; ::recv(socket_descriptor, &byte, 1, 0) == 1) {
      sent_sigterm_ = true;
      signal_descendants(SIGTERM);
    } else {
      parent_closed_ = true;
      kill_at_ = SteadyClock::now();
    }
  }

  /// Handles the signals that the supervisor has received. For any signal but SIGCHLD, it tells the parent
  /// that it was interrupted, and schedules SIGKILL for its descendants at once.
  void read_signals() {
    signalfd_siginfo info{};
    while (::read(signals_.get(), &info, sizeof info) > 0) {
      if (info.ssi_signo != SIGCHLD) {
        send_report(Report::Kind::interrupted, static_cast<int>(info.ssi_signo));
        kill_at_ = SteadyClock::now();
      }
    }
  }

  Descriptor signals_;
  pid_t command_pid_ = -1;
  /// The time at which to start sending SIGKILL to all descendants. Unset until there is a reason to.
  std::optional<SteadyClock::time_point> kill_at_;
  /// True once the parent has closed its end of the socket, or died.
  bool parent_closed_ = false;
  /// True once SIGTERM has been sent to the descendants at the parent's request.
  bool sent_sigterm_ = false;
};

}  // namespace

void run_supervisor_if_requested(std::span<char*> arguments) {
  if (arguments.size() != 2 || std::string_view(arguments[1]) != supervisor::argument) {
    return;
  }
  // Use a different process name, so that the supervisor survives `killall gpumatrix` and can clean up.
  ::prctl(PR_SET_NAME, "supervisor");
  // Prevent the command from opening the supervisor's descriptors through /proc.
  ::prctl(PR_SET_DUMPABLE, 0);
  ::close(supervisor::program_descriptor);
  ::fcntl(socket_descriptor, F_SETFD, FD_CLOEXEC);
  try {
    Supervisor(read_request()).run();
  } catch (const std::exception&) {
    ::_exit(1);
  }
  ::_exit(0);
}

std::string supervisor::encode_request(const Command& command, const fs::path& program) {
  std::string fields;
  const auto add = [&](char kind, const std::string& text) {
    // Truncate at the first NUL as execve would, so that the rest cannot be parsed as further fields.
    fields += formatted("{}{}{}", kind, text.substr(0, text.find('\0')), '\0');
  };
  add('p', program);
  add('f', command.folder);
  add('c', std::to_string(command.cgroup_files.size()));
  if (command.identity) {
    add('i', std::to_string(command.identity->user));
    add('i', std::to_string(command.identity->group));
    for (const gid_t group : command.identity->other_groups) {
      add('i', std::to_string(group));
    }
  }
  for (const std::string& text : command.arguments) {
    add('a', text);
  }
  for (const auto& [name, value] : command.environment) {
    add('v', formatted("{}={}", name, value));
  }
  return formatted("{:0{}}{}", fields.size(), length_digits, fields);
}

}  // namespace gpumatrix

#include "core/process/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <system_error>
#include <thread>

#include "core/process/spawn.hpp"
#include "core/process/supervisor.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

/// The time between SIGTERM and SIGKILL.
constexpr Duration termination_grace = 3s;
/// How long to wait after SIGKILL. A process with a lot of GPU memory can take seconds to exit.
constexpr Duration kill_timeout = 30s;
constexpr Duration longest_poll = 1h;
constexpr std::size_t pipe_bytes = 65'536;
constexpr std::size_t max_failure_message_bytes = 1000;

/// A pipe that carries a command's output to this process.
struct Pipe {
  Descriptor reader;
  Descriptor writer;

  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw_errno("create a pipe");
    }
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }

  /// Passes the available bytes to `handler`, or closes the read end at the end of the stream.
  void forward(const OutputHandler& handler) {
    std::array<char, pipe_bytes> bytes;  // NOLINT(*-member-init): clearing it would cost more than the read.
    const ssize_t count = TEMP_FAILURE_RETRY(::read(reader.get(), bytes.data(), bytes.size()));
    if (count <= 0) {
      reader = Descriptor();
    } else {
      handler(std::string_view(bytes.data(), static_cast<std::size_t>(count)));
    }
  }
};

/// Owns a running supervisor process and the socket to it. The destructor kills the supervised command and
/// all its descendants.
class SupervisorProcess {
public:
  SupervisorProcess(const Command& command, int output, int errors) {
    const std::string& name = command.arguments.front();
    const auto program = name.contains('/') ? std::optional<fs::path>(name) : find_program(name);
    if (!program) {
      throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                              "cannot run " + name);
    }
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw_errno("run " + name);
    }
    socket_ = Descriptor(ends[0]);
    const std::string request = supervisor::encode_request(command, *program);
    const OwnProgram own =
        command.supervisor_path.empty() ? own_program() : OwnProgram{.file = command.supervisor_path};
    start(command, own, output, errors, Descriptor(ends[1]));
    send(request);
  }
  SupervisorProcess(const SupervisorProcess&) = delete;
  SupervisorProcess& operator=(const SupervisorProcess&) = delete;
  ~SupervisorProcess() {
    kill();
    // With no events requested, poll returns only when the supervisor has closed its end of the socket.
    pollfd hang_up{.fd = socket_.get()};
    if (pid_ != 0 && (!socket_ || ::poll(&hang_up, 1, static_cast<int>(kill_timeout.count())) > 0)) {
      TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
    }
  }

  /// Asks the supervisor to send SIGTERM to all its descendants.
  void terminate() const { send("!"); }
  /// Asks the supervisor to send SIGKILL to all its descendants.
  void kill() const { ::shutdown(socket_.get(), SHUT_WR); }

  /// Returns the socket to the supervisor, which is closed once the supervisor has exited.
  [[nodiscard]] const Descriptor& socket() const { return socket_; }
  /// Returns the supervisor's report on how the command ended, if one has arrived. Only the first is kept.
  [[nodiscard]] const std::optional<supervisor::Report>& report() const { return report_; }

  /// Reads a report, or notices that the supervisor has exited. Does not block.
  void read_socket() {
    supervisor::Report report;
    const ssize_t count = ::recv(socket_.get(), &report, sizeof report, MSG_DONTWAIT);
    if (count == sizeof report) {
      report_ = report_.value_or(report);
    } else if (count >= 0 || errno != EAGAIN) {
      socket_ = Descriptor();
    }
  }

  /// Stops waiting for a supervisor whose command cannot be killed, and lets a detached thread reap it. The
  /// returned future becomes ready once the supervisor has exited.
  std::shared_future<void> abandon() {
    std::packaged_task<void()> wait(
        [pid = std::exchange(pid_, 0)] { TEMP_FAILURE_RETRY(::waitpid(pid, nullptr, 0)); });
    std::shared_future<void> gone = wait.get_future();
    std::thread(std::move(wait)).detach();
    socket_ = Descriptor();
    return gone;
  }

private:
  void start(const Command& command, const OwnProgram& own, int output, int errors,
             const Descriptor& socket) {
    std::vector<File> files;
    files.push_back(File::open(own.file));
    std::ranges::transform(command.cgroup_files, std::back_inserter(files), File::create);
    std::vector descriptors{output, errors, socket.get()};
    std::ranges::transform(files, std::back_inserter(descriptors), &File::descriptor);
    Strings arguments = command.wrapper;
    const OwnProgram program{.file = formatted("/proc/self/fd/{}", supervisor::program_descriptor),
                             .loader = own.loader};
    std::ranges::move(program.command({supervisor::argument}), std::back_inserter(arguments));
    pid_ = spawn(std::move(arguments), descriptors, {}, command.input);
  }

  /// Sends bytes to the supervisor. Errors are ignored, because they mean that the supervisor has exited, and
  /// read_socket() detects that.
  void send(std::string_view bytes) const {
    TEMP_FAILURE_RETRY(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
  }

  pid_t pid_ = 0;
  Descriptor socket_;
  std::optional<supervisor::Report> report_;
};

/// A command's stdout and stderr pipes, and the handlers that receive their data.
struct Outputs {
  const OutputHandler& on_output;
  const OutputHandler& on_errors;
  Pipe output;
  Pipe errors;

  /// Waits until either pipe, or the descriptor `event` or `other_event`, is readable. Passes any output to
  /// its handler, and returns true if a pipe was readable.
  bool forward(Duration timeout, int event, int other_event) {
    std::array<pollfd, 4> watched{{{.fd = output.reader.get(), .events = POLLIN},
                                   {.fd = errors.reader.get(), .events = POLLIN},
                                   {.fd = event, .events = POLLIN},
                                   {.fd = other_event, .events = POLLIN}}};
    ::poll(watched.data(), watched.size(), static_cast<int>(std::clamp(timeout, 0ms, longest_poll).count()));
    if (watched[0].revents != 0) {
      output.forward(on_output);
    }
    if (watched[1].revents != 0) {
      errors.forward(on_errors);
    }
    return watched[0].revents != 0 || watched[1].revents != 0;
  }
};

Duration time_until(SteadyClock::time_point deadline) {
  return std::chrono::ceil<Duration>(deadline - SteadyClock::now());
}

/// Forwards output until the supervisor exits, and enforces the time limit and the stop token. The exit code
/// and signal are left for apply_report() to fill in.
Exit wait_for_exit(SupervisorProcess& child, Outputs& outputs, Duration time_limit,
                   const std::stop_token& stop) {
  const Descriptor stop_event(::eventfd(0, EFD_CLOEXEC));
  const std::stop_callback on_stop(stop, [&] { ::eventfd_write(stop_event.get(), 1); });
  const auto wait_until = [&](Duration limit, int event, const auto& is_over) {
    const auto deadline = SteadyClock::now() + limit;
    while (child.socket() && !is_over() && time_until(deadline) > 0ms) {
      outputs.forward(time_until(deadline), child.socket().get(), event);
      child.read_socket();
    }
  };
  const auto never = [] { return false; };
  Exit exit;
  wait_until(time_limit, stop_event.get(), [&] { return child.report() || stop.stop_requested(); });
  if (child.socket() && !child.report()) {
    if (stop.stop_requested()) {
      exit.stopped = true;
    } else {
      exit.timed_out = true;
    }
    child.terminate();
  }
  wait_until(termination_grace, -1, never);
  child.kill();
  wait_until(kill_timeout, -1, never);
  if (child.socket()) {
    exit.stuck = child.abandon();
  }
  // Drain the pipes. This needs a deadline because, if the supervisor died, its orphans may still be writing.
  const auto drain_deadline = SteadyClock::now() + termination_grace;
  while (time_until(drain_deadline) > 0ms) {
    if (!outputs.forward(0ms, -1, -1)) {
      break;
    }
  }
  return exit;
}

/// Copies the exit code or signal from the supervisor's report into `exit`. Throws if the command did not
/// start, or if the supervisor failed or was signaled.
void apply_report(const std::optional<supervisor::Report>& report, const Command& command, Exit& exit) {
  using Kind = supervisor::Report::Kind;
  const std::string& name = command.arguments.front();
  if (!report && !exit.timed_out && !exit.stopped) {
    throw std::runtime_error(formatted("the {} running {} failed or was killed",
                                       command.wrapper.empty() ? "supervisor" : "sandbox", name));
  }
  if (!report) {
    return;
  }
  if (report->kind == Kind::cannot_start) {
    throw std::system_error(report->value, std::generic_category(), "cannot run " + name);
  }
  if (report->kind == Kind::interrupted) {
    throw std::runtime_error(formatted("{} was terminated from outside by {}, for example by a shutdown",
                                       name, describe_signal(report->value)));
  }
  exit.cpu_time = report->cpu_time;
  exit.largest_process_bytes = report->largest_process_bytes;
  if (report->kind == Kind::exited) {
    exit.code = report->value;
  } else {
    exit.signal = report->value;
  }
}

}  // namespace

Exit run_process(const Command& command, const std::stop_token& stop, const OutputHandler& on_output,
                 const OutputHandler& on_errors) {
  Outputs outputs{.on_output = on_output, .on_errors = on_errors};
  int output = outputs.output.writer.get();
  int errors = on_errors ? outputs.errors.writer.get() : output;
  if (command.input && ::isatty(*command.input) != 0) {
    output = *command.input;
    errors = *command.input;
  }
  SupervisorProcess child(command, output, errors);
  outputs.output.writer = Descriptor();
  outputs.errors.writer = Descriptor();
  Exit exit = wait_for_exit(child, outputs, command.time_limit, stop);
  apply_report(child.report(), command, exit);
  return exit;
}

std::string Captured::failure_message() const {
  if (exit.timed_out) {
    return "the command timed out";
  }
  if (exit.signal) {
    return "the command was killed by " + describe_signal(*exit.signal);
  }
  const std::string message = join(split(errors.empty() ? output : errors, "\r\n"), " ");
  if (message.empty()) {
    return formatted("exit code {}", exit.code.value_or(0));
  }
  return message.substr(0, max_failure_message_bytes);
}

Captured capture(const Command& command, const std::stop_token& stop) {
  Captured captured;
  captured.exit = run_process(
      command, stop, [&](std::string_view bytes) { captured.output += bytes; },
      [&](std::string_view bytes) { captured.errors += bytes; });
  return captured;
}

std::string describe_signal(int signal) {
  // sigabbrev_np() would give these names, but only from glibc 2.32 on.
  static const std::map<int, std::string_view> names{
      {SIGHUP, "HUP"},   {SIGINT, "INT"},   {SIGQUIT, "QUIT"},    {SIGILL, "ILL"},       {SIGTRAP, "TRAP"},
      {SIGABRT, "ABRT"}, {SIGBUS, "BUS"},   {SIGFPE, "FPE"},      {SIGKILL, "KILL"},     {SIGUSR1, "USR1"},
      {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"}, {SIGPIPE, "PIPE"},    {SIGALRM, "ALRM"},     {SIGTERM, "TERM"},
      {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"}, {SIGSYS, "SYS"},      {SIGVTALRM, "VTALRM"}, {SIGPROF, "PROF"},
      {SIGPOLL, "POLL"}, {SIGPWR, "PWR"},   {SIGSTKFLT, "STKFLT"}};
  const auto name = names.find(signal);
  if (name == names.end()) {
    return formatted("signal {}", signal);
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): for a known signal, it returns a constant string.
  return formatted("SIG{} ({})", name->second, ::strsignal(signal));
}

}  // namespace gpumatrix

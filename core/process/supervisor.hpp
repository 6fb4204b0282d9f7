#pragma once

#include <span>

#include "core/process/process.hpp"

// A supervisor is a process that runs one command. It is either another instance of this program, or the
// small supervisor (see small_supervisor.hpp). It adopts the command's orphaned processes, so that it can
// find all the command's descendants. It kills them when the command exits, when the supervisor's parent asks
// it to, and when that parent dies.

namespace gpumatrix {

/// If the command line is `--as-supervisor`, acts as a supervisor and never returns. Otherwise does nothing.
/// Every program that uses run_process() must call this at the start of main().
void run_supervisor_if_requested(std::span<char*> arguments);

/// The protocol between a supervisor and its parent, over a socket. The parent first sends the command to
/// run. After that, it can send any byte to have the command's processes sent SIGTERM, or close the socket to
/// have them sent SIGKILL. The supervisor sends a Report, and exits when it has no descendants left.
namespace supervisor {

/// The command-line argument that starts a program as a supervisor.
inline constexpr const char* argument = "--as-supervisor";
inline constexpr int socket_descriptor = 3;
/// The supervisor's executable is passed as this descriptor, because a sandbox may hide its path and an
/// upgrade may have replaced the file.
inline constexpr int program_descriptor = 4;
/// Command::cgroup_files are passed as the descriptors from this one on, because a sandbox makes them
/// read-only.
inline constexpr int first_cgroup_descriptor = 5;

/// Tells the parent how the command ended.
struct Report {
  /// `interrupted` means that the supervisor itself received SIGTERM, SIGINT or SIGHUP.
  enum class Kind : std::uint8_t { exited, killed, cannot_start, interrupted };

  Kind kind = Kind::interrupted;
  /// The exit code, the signal or errno, depending on `kind`.
  std::uint8_t value = 0;
  // These two members are documented in Exit.
  Duration cpu_time{0};
  std::int64_t largest_process_bytes = 0;
};

/// Encodes the request to run a command. `program` is the resolved path of the command's first argument.
std::string encode_request(const Command& command, const fs::path& program);

}  // namespace supervisor
}  // namespace gpumatrix

#pragma once

#include <span>

#include "core/process/process.hpp"

// A keeper runs one command. It is this program started anew, or the small keeper. Orphans of the command
// become its children, so it can kill them all: when the command ends, when it is told to, and when the
// process that started it dies.

namespace gpumatrix {

/// Every program that calls run_process must call this first. In a keeper, it does not return.
void become_keeper_if_asked(std::span<char*> arguments);

/// What passes between a keeper and its starter, over a socket. The starter sends an order; any further byte
/// asks for SIGTERM, and the end of its input for SIGKILL. The keeper sends a Report, and exits when nothing
/// is left.
namespace keeper {

inline constexpr const char* argument = "--as-keeper";
inline constexpr int socket_descriptor = 3;
/// The program itself, which a sandbox may hide and an upgrade may have replaced.
inline constexpr int program_descriptor = 4;

struct Report {
  enum class Kind : std::uint8_t { exited, killed, cannot_start, interrupted };

  Kind kind = Kind::interrupted;
  /// The exit code, the signal, or errno.
  std::uint8_t value = 0;
};

/// `program` is the path for the command's first argument.
std::string order_for(const Command& command, const fs::path& program);

}  // namespace keeper
}  // namespace gpumatrix

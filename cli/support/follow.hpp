#pragma once

#include "cli/support/command.hpp"
#include "cli/support/interrupts.hpp"
#include "net/api_client.hpp"

namespace gpumatrix::cli {

/// How a run's result is given.
struct ResultFlags {
  bool json = false;
  std::string junit;

  void declare(Command& command);
  /// Empties the JUnit file, so that a bad path is found before the run, and an old report cannot pass for
  /// new.
  void prepare(bool will_have_result = true) const;
};

enum class OnInterrupt : std::uint8_t { cancel_run, stop_watching };

/// Shows a run's progress until it has a verdict, through short absences of the server, and returns it.
RunView follow_run(net::ApiClient& client, const RunSummary& run, const Interrupts& interrupts,
                   OnInterrupt on_interrupt);

/// Prints a run, and returns the exit code of its verdict. A run that has none yet is not a pass.
ExitCode print_run(net::ApiClient& client, const RunView& run, const ResultFlags& flags);

/// With `wait`, follows a run that we have started and prints its result. Otherwise prints its id.
ExitCode after_start(net::ApiClient& client, const RunView& run, const Interrupts& interrupts, bool wait,
                     const ResultFlags& flags);

/// For ApiClient::persist: says once that the server is away, and gives up when it has been for minutes.
class ServerAbsence {
public:
  explicit ServerAbsence(std::function<void(const std::string&)> say) : say_(std::move(say)) {}

  void operator()(const std::exception& error);
  void end() { since_.reset(); }

private:
  std::function<void(const std::string&)> say_;
  std::optional<Time> since_;
};

}  // namespace gpumatrix::cli

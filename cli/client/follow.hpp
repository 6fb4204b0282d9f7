#pragma once

#include "cli/client/output.hpp"
#include "cli/flags/server_flags.hpp"
#include "cli/support/interrupts.hpp"

namespace gpumatrix::cli {

/// What the commands that start a run on a server, or show one, all take.
struct FollowFlags {
  ServerFlags server;
  OutputFlags output;
  bool wait = false;

  void declare(Command& command, const std::string& wait_help);
  /// For a command that starts a run. Throws InputError if a report is asked for that would never come.
  void prepare_reports() const;
  [[nodiscard]] Output make_output(const fs::path& matrix = {}) const;
};

enum class OnInterrupt : std::uint8_t { cancel_run, stop_watching };

/// Shows a run's progress until it has a verdict, through short absences of the server, and returns it.
RunView follow_run(net::ApiClient& client, const RunSummary& run, const Interrupts& interrupts,
                   OnInterrupt on_interrupt);

/// With `wait`, follows a run that we have started and prints its result. Otherwise prints its id.
ExitCode after_start(net::ApiClient& client, const RunView& run, const Interrupts& interrupts, bool wait,
                     Output& output);

}  // namespace gpumatrix::cli

#include <csignal>
#include <system_error>
#include <utility>

#include "cli/client/submission.hpp"
#include "cli/commands.hpp"
#include "cli/support/terminal.hpp"
#include "core/process/supervisor.hpp"
#include "worker/steps/guest.hpp"

namespace gpumatrix::cli {
namespace {

void add_commands(Command program) {
  for (const auto add :
       {add_init,     add_check,   add_audit,  add_diagnose,  add_diff,     add_prune,   add_archs,
        add_run,      add_submit,  add_status, add_logs,      add_cancel,   add_retry,   add_artifacts,
        add_release,  add_kernels, add_tests,  add_reproduce, add_matrices, add_workers, add_drain,
        add_server,   add_worker,  add_token,  add_actions,   add_projects, add_usage,   add_backup,
        add_toolkits, add_gpus,    add_doctor, add_completion}) {
    add(program);
  }
}

/// Prints an error response from the server, and returns the exit code for it.
ExitCode report_api_error(const net::ApiError& error) {
  const bool unknown_token = error.status() == 401;
  print_error(error.what(),
              unknown_token ? "set GPUMATRIX_TOKEN, or pass --token-file" : error.problem().fix);
  if (!error.problem().findings.empty()) {
    return exit_code_for(error.problem().findings);
  }
  return error.status() < 500 ? ExitCode::usage : ExitCode::incomplete;
}

/// Runs the command that the arguments name, and turns any exception into a message and an exit code.
ExitCode run_program(std::span<char*> arguments) {
  try {
    const Command::Action action = Command::parse(
        arguments,
        "Builds a CUDA project with a matrix of toolkits, and tests it on real GPUs.\n"
        "The matrix file (gpumatrix.yaml) lists the builds, called entries, and the GPUs to test them on.\n"
        "A run executes the matrix as build jobs and test jobs, on this machine or on a server's workers.",
        add_commands);
    return action();
  } catch (const InputError& error) {
    print_error(error.what(), error.fix());
    return ExitCode::usage;
  } catch (const net::ApiError& error) {
    return report_api_error(error);
  } catch (const net::UntrustedServer& error) {
    print_error(error.what(),
                "if the server's certificate is from a private CA, pass --ca-file or set GPUMATRIX_CA_FILE");
    return ExitCode::incomplete;
  } catch (const net::ConnectionError& error) {
    print_error(error.what(),
                "check --server or GPUMATRIX_SERVER, or start a server with 'gpumatrix server'");
    return ExitCode::incomplete;
  } catch (const net::Interrupted&) {
    return ExitCode::incomplete;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::broken_pipe) {
      print_error(error.what());
    }
    return ExitCode::usage;
  } catch (const std::exception& error) {
    print_error(error.what());
    return ExitCode::incomplete;
  }
}

}  // namespace
}  // namespace gpumatrix::cli

int main(int argc, char** argv) {
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  gpumatrix::run_supervisor_if_requested(arguments);
  gpumatrix::worker::become_guest_if_asked(arguments);
  // Ignoring SIGPIPE makes a closed pipe an ordinary error, so jobs are still stopped and temporary folders
  // are still removed.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  // Restore the default SIGCHLD handling. If the parent process left it ignored, waitpid() could not return
  // the exit status of a child.
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  return std::to_underlying(gpumatrix::cli::run_program(arguments));
}

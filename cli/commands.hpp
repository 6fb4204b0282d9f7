#pragma once

#include "cli/support/command.hpp"

// Each function registers one command, and is defined in the file that is named after the command.

namespace gpumatrix::cli {

void add_init(Command program);
void add_check(Command program);
void add_audit(Command program);
void add_diagnose(Command program);
void add_diff(Command program);
void add_prune(Command program);
void add_archs(Command program);
void add_run(Command program);
void add_submit(Command program);
void add_status(Command program);
void add_logs(Command program);
void add_cancel(Command program);
void add_retry(Command program);
void add_artifacts(Command program);
void add_kernels(Command program);
void add_tests(Command program);
void add_release(Command program);
void add_reproduce(Command program);
void add_matrices(Command program);
void add_workers(Command program);
/// Registers both `drain` and `resume`.
void add_drain(Command program);
void add_server(Command program);
void add_worker(Command program);
void add_token(Command program);
void add_actions(Command program);
void add_projects(Command program);
void add_usage(Command program);
void add_backup(Command program);
void add_toolkits(Command program);
void add_gpus(Command program);
void add_doctor(Command program);
/// Must be called last, because it records the commands that have been registered so far.
void add_completion(Command program);

}  // namespace gpumatrix::cli

#pragma once

#include <functional>

#include "cli/support/terminal.hpp"
#include "core/protocol/client_messages.hpp"

namespace gpumatrix::cli {

/// "not run" for `not_run`.
std::string state_words(JobState state);
Tone tone_of(const JobView& job);

/// "incomplete", or "passed (narrowed by --no-gpu)": a narrowed run says so wherever its verdict shows.
std::string verdict_words(const RunSummary& run);
Tone tone_of(const RunSummary& run);

/// "NVIDIA H100 (sm_90), driver 580.95".
std::string describe_gpu(const Gpu& gpu);

/// "gcc-12, clang-14, gcc-12 for sbsa".
std::string describe_compilers(const ToolkitInfo& toolkit);

/// Gives the last few kilobytes of a job's log.
using LogTail = std::function<std::string(JobId)>;

/// For stdout: the entries × pools grid, the cause of everything that did not pass, and the verdict.
std::string render_report(const RunView& run, const LogTail& log_tail);

}  // namespace gpumatrix::cli

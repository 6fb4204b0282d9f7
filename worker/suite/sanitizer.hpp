#pragma once

#include "core/protocol/worker_messages.hpp"

// Runs a test under NVIDIA's compute-sanitizer, and reads its findings.

namespace gpumatrix::worker {

inline constexpr const char* sanitizer_program = "compute-sanitizer";
/// The conda-forge package that has the program.
inline constexpr const char* sanitizer_package = "cuda-sanitizer-api";
/// The name of the folder for the sanitizer's reports, inside the job's folder.
inline constexpr const char* sanitizer_folder_name = "sanitizer";

/// Returns the arguments to put before a test's command. `job_path` is the job's folder as the job sees it.
Strings sanitizer_command(const fs::path& program, SanitizerTool tool, const JobSpec& spec,
                          const fs::path& job_path);

/// Returns the findings in one of the sanitizer's XML reports as failed cases, one for each kernel and line.
/// Throws InputError if the text is not such a report.
std::vector<TestCase> parse_sanitizer_report(std::string_view xml, SanitizerTool tool);

}  // namespace gpumatrix::worker

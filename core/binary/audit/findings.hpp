#pragma once

#include "core/binary/audit/report.hpp"

namespace gpumatrix {

/// The values of AuditFinding::code. They are strings, not an enum, so that an old client can show a new
/// code.
namespace audit_code {
inline constexpr const char* no_kernel_image = "no_kernel_image";
inline constexpr const char* driver_too_old = "driver_too_old";
inline constexpr const char* unsupported_driver = "unsupported_driver";
inline constexpr const char* not_guaranteed = "not_guaranteed";
inline constexpr const char* needs_jit = "needs_jit";
inline constexpr const char* needs_linker = "needs_linker";
inline constexpr const char* embedded_code = "embedded_code";
inline constexpr const char* not_inspected = "not_inspected";
inline constexpr const char* unknown_ptx = "unknown_ptx";
inline constexpr const char* links_driver = "links_driver";
inline constexpr const char* bundled_driver = "bundled_driver";
inline constexpr const char* glibc_too_new = "glibc_too_new";
inline constexpr const char* unused_glob = "unused_glob";
inline constexpr const char* no_device_code = "no_device_code";
inline constexpr const char* ptx_refused = "ptx_refused";
inline constexpr const char* not_rehearsed = "not_rehearsed";
inline constexpr const char* kernel_stub = "kernel_stub";
inline constexpr const char* kernel_missing = "kernel_missing";
inline constexpr const char* smaller_block = "smaller_block";
inline constexpr const char* debug_code = "debug_code";
inline constexpr const char* kernels_unread = "kernels_unread";
inline constexpr const char* near_link_limit = "near_link_limit";
}  // namespace audit_code

/// Something that the audit found in one file. Its message is kept in parts, so that findings that differ
/// only in their file or their GPU can be reported together.
struct FileFinding {
  AuditSeverity severity = AuditSeverity::error;
  std::string code;
  /// Empty for a finding about the audit as a whole. `predicate` is then a whole sentence.
  std::string path;
  /// The GPU that the finding is about, if it is about one.
  std::optional<Device> device;
  /// What is the matter with the file, phrased to follow its name, such as "will not run".
  std::string predicate;
  /// The explanation, which follows a colon. It may be empty.
  std::string detail;
  std::string fix;
  /// The oldest driver that would solve the problem, if a newer driver would.
  std::optional<DriverVersion> needed_driver;

  /// Returns the finding in the form that JSON reports have.
  [[nodiscard]] AuditFinding to_report() const;
};

/// Returns a finding's message, preceded by its path if it has one.
std::string describe_finding(const AuditFinding& finding);

/// Findings that have the same message, for the same GPUs.
struct FindingGroup {
  FileFinding first;
  Strings paths;
  std::vector<Device> devices;

  /// Returns a sentence such as "a.so will not run on Turing (sm_75): it has no PTX".
  [[nodiscard]] std::string text() const;
};

/// Merges the findings of each file that differ only in their GPU. Errors come first, then warnings, then
/// notes.
std::vector<FindingGroup> group_by_file(const std::vector<FileFinding>& findings);

/// Like group_by_file(), but also merges the groups that differ only in their file.
std::vector<FindingGroup> group_across_files(const std::vector<FileFinding>& findings);

/// True for the codes of the findings that come from reading kernels.
bool is_about_kernels(const std::string& code);

}  // namespace gpumatrix

#pragma once

#include <vector>

#include "core/binary/kernels/kernel_code.hpp"
#include "core/cuda/compatibility.hpp"
#include "core/text/strings.hpp"

// The results of an audit. Each member's name is also the name of its JSON field.

namespace gpumatrix {

/// Whether a file, or a set of files, runs on one GPU.
struct TargetReport {
  /// The GPU's arch, such as "sm_90", or "future" for a GPU that does not exist yet.
  std::string gpu;
  Outcome outcome = Outcome::unknown;
  std::string reason;
  /// The oldest driver that can run the code on this GPU. Null if the code does not run, or if that driver is
  /// not known.
  std::optional<DriverVersion> minimum_driver;
};

/// What a GPU would run if one arch were dropped from a file.
struct ArchFallback {
  /// A GPU that uses the arch now, such as "sm_86" or "future".
  std::string gpu;
  /// The cubins or PTX that the driver would load instead, such as "sm_80".
  Strings archs;
  /// The file's outcome on the GPU without the arch.
  Outcome outcome = Outcome::fails;
};

/// The number and total size of a file's images (cubins, PTX or LTO-IR) for one arch.
struct ArchShare {
  /// The kind and arch of the images, such as "sm_90", "compute_90" or "lto_90".
  std::string arch;
  std::int64_t images = 0;
  /// The size of the images in the file, which is what dropping the arch would save.
  std::int64_t bytes = 0;
  /// One item for each audited GPU that uses the arch. Null if this was not worked out, as for NVIDIA's
  /// libraries and LTO-IR.
  std::optional<std::vector<ArchFallback>> fallbacks;
};

/// Consecutive fatbins of one binary, numbered from 0 in the order in which the audit reads them.
struct FatbinRange {
  std::string path;
  std::int64_t first = 0;
  std::int64_t count = 0;

  /// True if the binary is the file at `file_path`, or a member of the package there.
  [[nodiscard]] bool is_in(const std::string& file_path) const {
    return path == file_path || path.starts_with(file_path + "!");
  }
};

/// One kernel in one cubin or piece of PTX.
struct KernelReport : NamedKernel {
  /// The kind and arch of the image, such as "sm_90" or "compute_90".
  std::string arch;
};

/// The contents of one binary, and its result on each GPU.
struct FileReport {
  std::string path;
  /// The CPU architecture of the host code, such as "x86_64" or "aarch64". Empty if there is no host code.
  std::string host;
  std::int64_t fatbins = 0;
  std::int64_t images = 0;
  std::vector<ArchShare> archs;
  std::vector<TargetReport> targets;
  /// Warnings about anything that may make the audit incomplete.
  Strings notes;
  /// If the file is one of several alternatives that a program picks from, `one_of` identifies their set, and
  /// `alternative` is the path of the file or folder that is picked. Otherwise both are empty.
  std::string one_of;
  std::string alternative;
  /// The size of the file.
  std::int64_t bytes = 0;
  /// The kernels in the file's cubins, and in its PTX. Set only by `gpumatrix audit --kernels`.
  std::vector<KernelReport> kernels;
  std::vector<KernelReport> ptx_kernels;
};

/// How much a finding matters. Only an error fails the audit.
enum class AuditSeverity : std::uint8_t { error, warning, note };
BOOST_DESCRIBE_ENUM(AuditSeverity, error, warning, note)

/// One thing that is wrong with a file, or worth knowing about it.
struct AuditFinding {
  AuditSeverity severity = AuditSeverity::error;
  /// A stable name for the kind of finding; see `audit_code`.
  std::string code;
  /// Empty if the finding is not about one file.
  std::string path;
  /// The GPU that the finding is about, or null if it applies to any.
  std::optional<std::string> gpu;
  std::string message;
  /// What to do about it. It may be empty.
  std::string fix;
};

/// The verdict on one file, folder or package that was named on the command line.
struct PackageReport {
  std::string path;
  bool passed = false;
  std::int64_t files_with_code = 0;
  /// The combined outcome of the package's files on each GPU.
  std::vector<TargetReport> targets;
};

/// The audit of a set of files, such as a build's artifacts.
struct AuditReport {
  std::vector<FileReport> files;
  /// The reasons why the audit fails, or empty if it passes.
  Strings problems;
  /// Whether the files together run on each known GPU, including GPUs outside the promise. Each result
  /// assumes a driver that is new enough. Set only for a build.
  std::vector<TargetReport> reach;
  std::vector<AuditFinding> findings;
  /// Set only by `gpumatrix audit`.
  std::vector<PackageReport> packages;
};

}  // namespace gpumatrix

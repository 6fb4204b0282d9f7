#pragma once

#include "core/binary/audit/origins.hpp"
#include "core/binary/audit/rehearsal.hpp"
#include "core/binary/audit/report.hpp"
#include "core/cuda/promise.hpp"

namespace gpumatrix {

/// The requirements that a build's artifacts must meet to pass their audit.
struct Gate {
  /// The GPUs and the oldest driver on which the artifacts must run.
  Promise promise;
  Platform platform = Platform::x86_64;
  /// The targets that the entry's `archs` key asks for. Each must be in a fatbin that the project compiled;
  /// the fatbins of the toolkit's libraries do not count.
  Targets declared;
  /// The limit on the total size of the artifacts.
  std::optional<std::int64_t> max_size_bytes;
  /// Globs over kernel names. If all of a fatbin's kernels match, it does not have to run on every GPU in
  /// `promise`.
  Strings allow_partial;
  /// Globs over paths. The files or folders that one glob matches are alternatives, of which only one has to
  /// run on each GPU.
  Strings one_of;
  /// The assembler that checks the PTX of promised GPUs that have no cubin. If it is unset, that PTX is
  /// assumed to compile.
  std::optional<PtxAssembler> assembler;
};

/// The audit of a build's artifacts.
struct BuildAudit : AuditReport {
  /// The kernels of all artifacts, with stable names, and without those of NVIDIA's libraries.
  KernelInventory inventory;
  /// One sentence for each warning in `findings` that is about kernels, for all the GPUs that it applies to.
  Strings kernel_warnings;
  /// The fatbins that the artifacts got from the toolkit's static libraries.
  std::vector<FatbinRange> toolkit_fatbins;
};

/// Audits the files at `paths` below `folder`. Each requirement of `gate` that they miss, and each corrupt or
/// unreadable file, is listed in the report's `problems`. Throws ReadStopped if a stop is requested.
BuildAudit audit_artifacts(const fs::path& folder, const Strings& paths, const Gate& gate,
                           const FatbinOrigins& origins, const std::stop_token& stop = {});

/// Predicts whether the files at `paths` below `folder` run on one device. Unlike in audit_artifacts(), the
/// matrix exempts no fatbin. The outcome is `unknown` if a file or its code cannot be read, or if a stop is
/// requested.
TargetReport predict_outcome(const fs::path& folder, const Strings& paths, const Device& device,
                             const std::stop_token& stop);

}  // namespace gpumatrix

#pragma once

#include "core/binary/audit/prune_plan.hpp"

namespace gpumatrix {

/// What pruning did to one binary that has fatbins.
struct PrunedBinary {
  /// The binary's path, such as `dist/a.whl!pkg/lib.so`.
  std::string name;
  std::int64_t size_before = 0;
  std::int64_t size_after = 0;
  /// The total size of the binary's images.
  std::int64_t code_before = 0;
  std::int64_t code_after = 0;
  Targets kept;
  /// The targets that no fatbin has any more.
  Targets removed;
  /// See PrunePolicy::has_wanted_code().
  bool has_wanted_code = false;
  std::optional<PruneLoss> loss;
};

/// A remark about one file.
struct PruneNote {
  /// What the remark is about.
  enum class Kind : std::uint8_t {
    /// The file has code that should have been removed, but was left alone.
    skipped_code,
    /// Like `skipped_code`, but for code that is embedded as data.
    embedded_code,
    /// The file is a package that cannot be pruned. It may have device code.
    package,
    /// The file is one of NVIDIA's libraries, and was left alone.
    nvidia_library,
    /// The code was removed, but the file has kept its size.
    not_shrunk,
    /// The file's signature is no longer valid.
    signature,
  };

  Kind kind = Kind::skipped_code;
  std::string name;
  std::string text;

  bool operator==(const PruneNote&) const = default;
};

/// What pruning did to a file, a wheel or a folder.
struct PruneReport {
  std::vector<PrunedBinary> binaries;
  std::vector<PruneNote> notes;
  /// False if the input is a file that needs no change.
  bool is_changed = false;

  [[nodiscard]] bool has_wanted_code() const;
  /// Returns the first binary that has lost a promised GPU, or null if none has.
  [[nodiscard]] const PrunedBinary* find_loss() const;
  /// Returns the targets that any binary still has.
  [[nodiscard]] Targets kept() const;
  /// Returns the targets that were removed from some binary, and that none still has.
  [[nodiscard]] Targets removed() const;
};

/// Returns the targets of all cubins and PTX in a binary, in sorted order.
Targets targets_in(const Binary& binary);

/// Returns one sentence for each distinct text in `notes`, which starts with the files that it is about.
Strings describe_notes(const std::vector<PruneNote>& notes);

/// Returns a message that says which GPUs lose their code, and which targets to keep for them. `auto_hint`
/// tells the user how to let gpumatrix choose the targets, such as "write 'keep: auto'".
std::string describe_loss(const PruneLoss& loss, std::string_view auto_hint);

}  // namespace gpumatrix

#pragma once

#include "core/protocol/worker_messages.hpp"
#include "core/prune/report.hpp"

namespace gpumatrix::cli {

/// Renders the sizes and the kept archs of one output.
std::string render_pruned_file(const PrunedFile& file);

/// Renders the size of the device code, with a table of the binaries if the input at `root` is a wheel or a
/// folder.
std::string render_pruned_binaries(const PruneReport& report, const std::string& root);

std::string render_prune_notes(const std::vector<PruneNote>& notes);

/// The output of `prune --split` for one GPU generation.
struct SplitOutput {
  std::string generation;
  Targets kept;
  /// Empty if the input has no code for the generation.
  fs::path path;
  std::int64_t size = 0;
};

/// Renders a table of the outputs' sizes.
std::string render_split(const std::vector<SplitOutput>& outputs, const std::string& input,
                         std::int64_t input_size);

}  // namespace gpumatrix::cli

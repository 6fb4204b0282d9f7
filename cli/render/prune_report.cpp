#include "cli/render/prune_report.hpp"

#include "cli/render/table.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

std::string describe_change(std::int64_t before, std::int64_t after) {
  return formatted("{} to {}", format_size(before), format_size(after));
}

}  // namespace

std::string render_pruned_file(const PrunedFile& file) {
  const std::int64_t saved = file.size_before - file.size_after;
  return formatted("{}: {}, which saves {}\nkept {}; no fatbin lost support for a requested GPU\n",
                   printable(file.file), describe_change(file.size_before, file.size_after),
                   saved < 0 ? "nothing" : format_size(saved), join(file.kept, " ", &Target::text));
}

std::string render_pruned_binaries(const PruneReport& report, const std::string& root) {
  if (report.binaries.size() == 1 && report.binaries.front().name == root) {
    const PrunedBinary& binary = report.binaries.front();
    return formatted("device code: {}\n", describe_change(binary.code_before, binary.code_after));
  }
  std::vector<TableRow> rows;
  for (const PrunedBinary& binary : report.binaries) {
    if (binary.code_after != binary.code_before) {
      rows.push_back(plain_row(
          {binary.name.substr(binary.name.find_first_not_of("/!", root.size())),
           describe_change(binary.size_before, binary.size_after),
           describe_change(binary.code_before, binary.code_after),
           binary.has_wanted_code ? join(binary.kept, " ", &Target::text) : "nothing for these GPUs"}));
    }
  }
  return rows.empty() ? "" : render_table({"file", "size", "device code", "kept"}, rows);
}

std::string render_prune_notes(const std::vector<PruneNote>& notes) {
  return printable(
      join(describe_notes(notes), "", [](const std::string& note) { return "note: " + note + "\n"; }));
}

std::string render_split(const std::vector<SplitOutput>& outputs, const std::string& input,
                         std::int64_t input_size) {
  std::vector<TableRow> rows{plain_row({"(input)", format_size(input_size), "100%", "", input})};
  for (const SplitOutput& output : outputs) {
    if (!output.path.empty()) {
      const double share = static_cast<double>(output.size) / static_cast<double>(input_size);
      rows.push_back(
          plain_row({output.generation, format_size(output.size), formatted("{:.0f}%", share * 100),
                     join(output.kept, " ", &Target::text), output.path}));
    }
  }
  return render_table({"generation", "size", "share", "kept", "path"}, rows);
}

}  // namespace gpumatrix::cli

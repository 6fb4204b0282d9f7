#include "core/prune/binary_pruner.hpp"

#include "core/binary/audit/file_audit.hpp"
#include "core/files/scratch.hpp"
#include "core/prune/verify/verify.hpp"

namespace gpumatrix {
namespace {

using Kind = PruneNote::Kind;

/// Keeps recompressed images in a temporary file, so that memory use does not grow with the input.
class ImageSpool {
public:
  explicit ImageSpool(fs::path folder) : folder_(std::move(folder)) {}

  Bytes add(std::string_view image) {
    if (!file_) {
      file_ = File::create(scratch_.emplace(folder_, ".images").path() / "images");
    }
    file_->write(image);
    const Bytes all(*file_);
    return all.part(all.size() - image.size(), image.size(), "a recompressed image");
  }

private:
  fs::path folder_;
  std::optional<ScratchFolder> scratch_;
  std::optional<File> file_;
};

std::int64_t code_bytes(const Binary& binary) {
  std::uint64_t total = 0;
  for (const Fatbin& fatbin : binary.fatbins()) {
    for (const StoredImage& image : fatbin.images) {
      total += image.stored_bytes;
    }
  }
  return static_cast<std::int64_t>(total);
}

/// Adds a note if the file has code that the policy would remove, but that is embedded as data or cannot be
/// read.
void note_hidden_code(const Bytes& input, const std::string& name, const PrunePolicy& policy,
                      PruneReport& report) {
  Binary searched(input, policy.data_search());
  for (const std::string& reason : searched.unread_code()) {
    report.notes.push_back({.name = name, .text = "left some code alone, because " + reason});
  }
  if (std::ranges::none_of(searched.fatbins(), &Fatbin::is_embedded)) {
    return;
  }
  const ImageSelection selection = policy.select(name, searched);
  for (std::size_t index = 0; index < selection.size(); ++index) {
    if (searched.fatbins()[index].is_embedded() && selection[index].removes_images()) {
      report.notes.push_back(
          {.kind = Kind::embedded_code,
           .name = name,
           .text = "left alone code that is embedded as data, since the program may know its size"});
      return;
    }
  }
}

PruneNote nvidia_note(const std::string& name, const Binary& binary) {
  return {.kind = Kind::nvidia_library,
          .name = name,
          .text = binary.is_linked()
                      ? "passed over, because the license of NVIDIA's libraries forbids modifying them"
                      : "passed over, because NVIDIA's static libraries may be pruned only with nvprune"};
}

}  // namespace

bool prune_binary(const Bytes& input, const std::string& name, const fs::path& output,
                  const PrunePolicy& policy, PruneReport& report, const std::stop_token& stop) {
  Binary before(input, DataSearch::never);
  if (is_made_by_nvidia(name, before)) {
    report.notes.push_back(nvidia_note(name, before));
    return false;
  }
  note_hidden_code(input, name, policy, report);
  if (before.fatbins().empty()) {
    return false;
  }
  ImageSpool spool(output.parent_path());
  Rewrite rewrite = plan_rewrite(input, before, policy.select(name, before),
                                 [&](const std::string& image) { return spool.add(image); });
  for (const std::string& code : rewrite.skipped) {
    report.notes.push_back({.name = name, .text = "left alone " + code});
  }
  const auto size = static_cast<std::int64_t>(input.size());
  PrunedBinary& result =
      report.binaries.emplace_back(PrunedBinary{.name = name,
                                                .size_before = size,
                                                .size_after = size,
                                                .code_before = code_bytes(before),
                                                .code_after = code_bytes(before),
                                                .kept = targets_in(before),
                                                .has_wanted_code = policy.has_wanted_code(before)});
  if (rewrite.edits.empty()) {
    return false;
  }

  File copy = File::create(output);
  write_edited(input, std::move(rewrite.edits), [&](std::string_view chunk) { copy.write(chunk); });
  Binary after = verify_rewrite(input, before, rewrite.selection, Bytes(copy, stop));
  result.loss = policy.find_loss(before, after);
  result.size_after = copy.size();
  result.code_after = code_bytes(after);
  result.removed = std::exchange(result.kept, targets_in(after));
  std::erase_if(result.removed, [&](const Target& target) { return contains(result.kept, target); });
  if (!rewrite.not_shrunk.empty()) {
    report.notes.push_back(
        {.kind = Kind::not_shrunk,
         .name = name,
         .text = "the removed code is replaced by zeros, which saves space only once the file is "
                 "compressed, because " +
                 rewrite.not_shrunk});
  }
  if (before.is_signed()) {
    report.notes.push_back({.kind = Kind::signature,
                            .name = name,
                            .text = "the signature is no longer valid; sign the file again"});
  }
  return true;
}

}  // namespace gpumatrix

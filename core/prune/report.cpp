#include "core/prune/report.hpp"

#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

Targets union_of(const std::vector<PrunedBinary>& binaries, Targets PrunedBinary::* list) {
  Targets targets;
  for (const PrunedBinary& binary : binaries) {
    for (const Target& target : binary.*list) {
      add_unique(targets, target);
    }
  }
  sort_targets(targets);
  return targets;
}

}  // namespace

bool PruneReport::has_wanted_code() const {
  return std::ranges::any_of(binaries, &PrunedBinary::has_wanted_code);
}

const PrunedBinary* PruneReport::find_loss() const {
  const auto found =
      std::ranges::find_if(binaries, [](const PrunedBinary& binary) { return binary.loss.has_value(); });
  return found == binaries.end() ? nullptr : &*found;
}

Targets PruneReport::kept() const {
  return union_of(binaries, &PrunedBinary::kept);
}

Targets PruneReport::removed() const {
  Targets targets = union_of(binaries, &PrunedBinary::removed);
  std::erase_if(targets, [remaining = kept()](const Target& target) { return contains(remaining, target); });
  return targets;
}

Targets targets_in(const Binary& binary) {
  Targets targets;
  for (const Fatbin& fatbin : binary.fatbins()) {
    for (const Image& image : fatbin.code()) {
      add_unique(targets, image.target());
    }
  }
  sort_targets(targets);
  return targets;
}

Strings describe_notes(const std::vector<PruneNote>& notes) {
  Strings texts;
  Strings sentences;
  for (const PruneNote& note : notes) {
    if (contains(texts, note.text)) {
      continue;
    }
    texts.push_back(note.text);
    const auto others = static_cast<std::size_t>(std::ranges::count(notes, note.text, &PruneNote::text) - 1);
    sentences.push_back(formatted("{}{}: {}", note.name,
                                  others == 0 ? "" : " and " + count_of(others, "other file"), note.text));
  }
  return sentences;
}

std::string describe_loss(const PruneLoss& loss, std::string_view auto_hint) {
  return formatted("pruning it loses {}. Keep {} too, or {}", loss.description,
                   join(loss.missing, " ", &Target::text), auto_hint);
}

}  // namespace gpumatrix

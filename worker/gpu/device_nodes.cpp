#include "worker/gpu/device_nodes.hpp"

#include "core/files/paths.hpp"
#include "core/process/environment.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix::worker {
namespace {

/// From the UUID of each card to the name of its node.
std::map<std::string, std::string> nodes_of_cards(const fs::path& root) {
  std::map<std::string, std::string> nodes;
  for (const fs::path& card : entries_matching(root / "proc/driver/nvidia/gpus", "*")) {
    try {
      const Strings words = split(read_file(card / "information", chunk_bytes), " \t\n");
      const auto word_after = [&](const char* label) {
        const auto at = std::ranges::find(words, label);
        return words.end() - at < 2 ? std::string() : *std::next(at);
      };
      nodes[word_after("UUID:")] = "nvidia" + word_after("Minor:");
    } catch (const InputError&) {
      continue;  // A card that has fallen off the bus.
    }
  }
  return nodes;
}

}  // namespace

std::vector<fs::path> device_nodes_for(const std::vector<Gpu>& gpus, const fs::path& root) {
  if (gpus.empty()) {
    return {};
  }
  std::vector<fs::path> nodes;
  // Beside the driver's own: WSL's, and those of Tegra and of GPUDirect.
  for (const char* glob : {"nvidia*", "dxg", "nvhost*", "nvgpu", "nvmap", "gdrdrv"}) {
    std::ranges::copy(entries_matching(root / "dev", glob), std::back_inserter(nodes));
  }
  std::map<std::string, std::string> others = nodes_of_cards(root);
  if (std::ranges::all_of(gpus, [&](const Gpu& gpu) { return others.erase(gpu.uuid) > 0; })) {
    for (const auto& [uuid, name] : others) {
      std::erase(nodes, root / "dev" / name);
    }
  }
  return nodes;
}

}  // namespace gpumatrix::worker

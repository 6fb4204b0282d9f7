#include "core/binary/audit/origins.hpp"

namespace gpumatrix {

void FatbinOrigins::add_library(const std::string& name, const Binary& library) {
  for (const Fatbin& fatbin : library.fatbins()) {
    if (fatbin.images.empty()) {
      emptied_.push_back({.library = name});
    } else {
      Origin& origin =
          by_fingerprint_.try_emplace(fatbin.fingerprint(), Origin{.library = name, .images = fatbin.code()})
              .first->second;
      origin.is_shared = origin.is_shared || origin.library != name;
      for (const StoredImage& image : fatbin.images) {
        installed_by_image_.try_emplace(image.fingerprint(), installed_.size());
      }
      installed_.push_back({.library = name, .images = fatbin.code()});
    }
  }
}

void FatbinOrigins::add_pruned(const std::string& name, const Binary& before, const Binary& after) {
  for (std::size_t index = 0; index < before.fatbins().size(); ++index) {
    const Fatbin& original = before.fatbins()[index];
    const Fatbin& pruned = after.fatbins().at(index);
    if (pruned.images.size() == original.images.size()) {
      continue;
    }
    const Origin origin{.library = name, .images = original.code()};
    // Do not mark a fatbin that another library also has, because a build may get it unpruned from there.
    if (const auto known = by_fingerprint_.find(original.fingerprint());
        known != by_fingerprint_.end() && !known->second.is_shared) {
      known->second.replaced = true;
    }
    if (pruned.images.empty()) {
      emptied_.push_back(origin);
    } else {
      by_fingerprint_.try_emplace(pruned.fingerprint(), origin);
    }
  }
}

const FatbinOrigins::Origin* FatbinOrigins::find(const Fatbin& fatbin) const {
  if (const auto found = by_fingerprint_.find(fatbin.fingerprint()); found != by_fingerprint_.end()) {
    return &found->second;
  }
  const Origin* origin = nullptr;
  for (const StoredImage& image : fatbin.images) {
    const auto found = installed_by_image_.find(image.fingerprint());
    if (found == installed_by_image_.end()) {
      return nullptr;
    }
    origin = &installed_[found->second];
  }
  return origin;
}

bool FatbinOrigins::accounts_for_empty_fatbins(std::size_t count, const Device& device) const {
  return count <= emptied_.size() && std::ranges::none_of(emptied_, [&](const Origin& origin) {
           return can_run(check_compatibility(origin.images, std::nullopt, device).outcome);
         });
}

}  // namespace gpumatrix

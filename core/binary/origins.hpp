#pragma once

#include <unordered_map>

#include "core/binary/binary.hpp"

namespace gpumatrix {

/// Knows the fatbins of a toolkit's static libraries when they turn up, linked, in a user's file.
/// NVIDIA's libraries hold arch-specific fatbins on purpose, so those are held only to what they served
/// before pruning, while the user's own objects beside them are held to the promise.
class Origins {
public:
  struct Origin {
    std::string library;
    /// Its images before any pruning.
    std::vector<Image> images;
    /// A pruned copy of it was made, so a build that holds it has linked the wrong library.
    bool replaced = false;
    /// Several libraries hold it.
    bool is_shared = false;
  };

  void add_library(const std::string& name, const Binary& library);
  /// The two hold the same fatbins in the same order.
  void add_pruned(const std::string& name, const Binary& before, const Binary& after);

  /// Null for a fatbin that is not a toolkit's, and for an emptied one, of which nothing is left to know it
  /// by.
  [[nodiscard]] const Origin* find(const Fatbin& fatbin) const;

  /// Whether `count` emptied fatbins can all be toolkit ones that never served the device.
  [[nodiscard]] bool explains_emptied(std::size_t count, const Device& device) const;

private:
  std::unordered_map<std::size_t, Origin> by_fingerprint_;
  std::vector<Origin> emptied_;
};

}  // namespace gpumatrix

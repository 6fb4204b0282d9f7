#pragma once

#include <unordered_map>

#include "core/binary/binary.hpp"

namespace gpumatrix {

/// Recognizes the fatbins of a toolkit's static libraries after they have been linked into a user's file.
/// The audit needs to tell them apart, because NVIDIA builds some of its fatbins for a single arch on
/// purpose. A toolkit fatbin therefore only has to run on the GPUs that it ran on before pruning, while the
/// user's fatbins must run on every promised GPU.
class FatbinOrigins {
public:
  /// The toolkit library that a fatbin comes from.
  struct Origin {
    std::string library;
    /// The fatbin's images before pruning.
    std::vector<Image> images;
    /// True if pruning changed this fatbin. A build that still contains it has linked the installed library
    /// instead of the pruned copy.
    bool replaced = false;
    /// True if several libraries contain this fatbin, in which case `replaced` is not set.
    bool is_shared = false;
  };

  /// Records the fatbins of an installed library.
  void add_library(const std::string& name, const Binary& library);
  /// Records a library's pruned copy. `before` and `after` must have the same fatbins in the same order.
  void add_pruned(const std::string& name, const Binary& before, const Binary& after);

  /// Returns the toolkit library that a fatbin comes from, or null if it is from none. The fatbin may have
  /// been pruned after it was linked. Also returns null if pruning removed all of the fatbin's images, since
  /// nothing is then left to identify it by.
  [[nodiscard]] const Origin* find(const Fatbin& fatbin) const;

  /// True if a binary's `count` empty fatbins are harmless on the device. An empty fatbin cannot be
  /// identified, so this requires that the toolkit's libraries have at least `count` empty fatbins, and that
  /// none of those ran on the device before pruning.
  [[nodiscard]] bool accounts_for_empty_fatbins(std::size_t count, const Device& device) const;

private:
  std::unordered_map<std::size_t, Origin> by_fingerprint_;
  /// The installed libraries' fatbins, and the index in that list for the fingerprint of each of their
  /// images.
  std::vector<Origin> installed_;
  std::unordered_map<std::size_t, std::size_t> installed_by_image_;
  /// The toolkit fatbins that have no images left.
  std::vector<Origin> emptied_;
};

}  // namespace gpumatrix

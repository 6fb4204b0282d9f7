#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/cuda/arch.hpp"
#include "core/text/enum_names.hpp"

namespace gpumatrix {

/// An entry's `archs` as the user wrote them. What they mean depends on the toolkit.
struct ArchRequest {
  /// Words in any spelling, apart by spaces, commas or semicolons.
  std::string words = "project";
  /// A wish list: what the toolkit lacks is left out, not an error.
  bool wish = false;
  /// Add PTX for the newest arch that remains.
  bool newest_ptx = false;

  bool operator==(const ArchRequest&) const = default;
};

struct ArchList {
  enum class Mode : std::uint8_t {
    listed,
    /// Cubins for the builder's own GPUs.
    native,
    /// The project picks.
    project,
  };
  BOOST_DESCRIBE_NESTED_ENUM(Mode, listed, native, project)

  Mode mode = Mode::project;
  /// In the user's order, with no repeats.
  Targets targets;
};

/// Reads every spelling that docs/matrix.md lists. `available` is the toolkit's archs, ascending; it gives
/// `all` and wish lists their meaning. Throws InputError for what nvcc would refuse on any toolkit.
ArchList resolve_archs(const ArchRequest& request, std::span<const Arch> available);

}  // namespace gpumatrix

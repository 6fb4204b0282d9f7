#pragma once

#include <functional>
#include <stop_token>

#include "core/files/file.hpp"

namespace gpumatrix {

/// Receives the path of a wheel's member that is a binary or a package, and a file with its content. Returns
/// true if it has written new content for the member to `replacement`.
using MemberRewriter =
    std::function<bool(const std::string& path, const fs::path& content, const fs::path& replacement)>;

/// What rewriting a wheel did.
struct WheelChanges {
  /// False if the new wheel has the same members as the old.
  bool is_changed = false;
  /// True if the wheel had a signature of its RECORD, which has been left out.
  bool lost_signature = false;
};

/// Copies the wheel `input` to `output`, with the members that `rewrite` replaces and a new RECORD, and
/// verifies the copy by reading it back. Members keep their order and their modes. A `label` that is not
/// empty is added to the wheel's version; see wheel_names.hpp. Throws InputError.
WheelChanges rewrite_wheel(const fs::path& input, const fs::path& output, const std::string& label,
                           const MemberRewriter& rewrite, const std::stop_token& stop);

}  // namespace gpumatrix

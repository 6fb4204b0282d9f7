#pragma once

#include "core/files/digest.hpp"

// The names and text formats of Python wheels. A wheel that is split by GPU generation gets a label, such as
// "hopper", as the last part of its local version: 2.1 becomes 2.1+hopper, and 2.1+cu130 becomes
// 2.1+cu130.hopper.

namespace gpumatrix {

/// Returns a wheel's file name with the label added to its version. Throws InputError if the name does not
/// have the form NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl.
std::string labelled_wheel_name(const std::string& file_name, const std::string& label);

/// Returns a member's path with the label added, if it is in the wheel's `.dist-info` or `.data` folder.
/// `stem` is the name that those folders have without their extension, such as "torch-2.1".
std::string labelled_member_path(const std::string& path, const std::string& stem, const std::string& label);

/// Returns the text of a METADATA file with the label added to its version. Throws InputError if it has none.
std::string labelled_metadata(std::string metadata, const std::string& label);

/// Returns the line of a RECORD file for one member.
std::string record_line(const std::string& path, const Digest& hash, std::int64_t size);

/// Returns the line with which a RECORD file lists itself.
std::string record_line(const std::string& path);

}  // namespace gpumatrix

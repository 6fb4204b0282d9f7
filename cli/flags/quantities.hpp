#pragma once

#include "core/text/units.hpp"

namespace gpumatrix::cli {

/// These throw InputError, naming the flag.
Duration parse_duration_flag(const std::string& flag, const std::string& text);
std::int64_t parse_size_flag(const std::string& flag, const std::string& text);

}  // namespace gpumatrix::cli

#pragma once

#include "core/files/file.hpp"
#include "core/protocol/worker_messages.hpp"

namespace gpumatrix::worker {

/// A compiler's name says little: `c++` can be either family, and `g++` any version.
std::optional<HostCompiler> ask_compiler(const fs::path& path);

/// The C++ compilers in these folders, cross compilers too, each asked what it is. GCC comes before
/// Clang; within each, the default one is first, and then newer before older.
std::vector<HostCompiler> find_compilers(const std::vector<fs::path>& folders);

/// The limits that a toolkit's crt/host_config.h enforces; `assumed` for any that it does not state.
CompilerLimits read_compiler_limits(std::string_view host_config, CompilerLimits assumed);

/// gcc-12 for g++-12, and so on.
fs::path c_compiler_beside(const fs::path& cxx);

}  // namespace gpumatrix::worker

#pragma once

#include "core/matrix/matrix.hpp"
#include "server/store/store.hpp"

namespace gpumatrix::server {

/// The latest revision, unless one is given. Throws Refusal.
MatrixView find_matrix(Store& store, const std::string& name, std::optional<std::int64_t> revision);

/// Stores a revision, and returns it with its findings. Throws Refusal if the file's meaning is unclear.
MatrixView save_matrix(const std::string& name, std::string_view bytes, Store& store,
                       std::span<const Pool> named_pools, Time now);

/// Throws Refusal, with the findings of a matrix that has errors.
[[noreturn]] void refuse_matrix(const Matrix& matrix);

}  // namespace gpumatrix::server

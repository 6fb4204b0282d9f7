#pragma once

#include "core/matrix/matrix.hpp"
#include "server/store/store.hpp"

namespace gpumatrix::server {

/// Returns the given revision of a stored matrix, or the latest one. Throws RequestError if there is none.
MatrixView find_matrix(Tables& tables, const std::string& name, std::optional<std::int64_t> revision);

/// A matrix that is about to be stored.
struct NewMatrix : MatrixView {
  std::string project;
};

/// Checks a matrix that is about to be stored, and returns its text with any errors and warnings. Throws
/// RequestError if errors make the matrix's meaning unclear, and InputError if the name is not valid.
NewMatrix check_new_matrix(const std::string& name, std::string_view bytes,
                           std::span<const Pool> named_pools);

/// Stores a new revision. `base_revision` is the revision that the text was edited from, or 0 for a new
/// matrix. Throws RequestError if `base_revision` is given and is not the latest revision, because saving
/// would discard someone else's change, or if the author's token does not reach the matrix.
MatrixView save_matrix(Tables& tables, const NewMatrix& matrix, std::optional<std::int64_t> base_revision,
                       const Token& author, Time now);

/// Rejects a matrix that has errors, by throwing a RequestError that lists the errors and warnings.
[[noreturn]] void reject_matrix(const Matrix& matrix);

}  // namespace gpumatrix::server

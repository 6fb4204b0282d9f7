#include "server/farm/matrices.hpp"

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "server/farm/refusal.hpp"

namespace gpumatrix::server {

MatrixView find_matrix(Store& store, const std::string& name, std::optional<std::int64_t> revision) {
  return found(
      store.matrices.find(name, revision),
      formatted("stored matrix '{}'{}", name, revision ? formatted(" at revision {}", *revision) : ""));
}

MatrixView save_matrix(const std::string& name, std::string_view bytes, Store& store,
                       std::span<const Pool> named_pools, Time now) {
  if (!is_plain_name(name)) {
    throw InputError(formatted("'{}' is not a valid name", name),
                     "use up to 100 letters, digits, '.', '_' and '-'");
  }
  const std::string text = decode_text(bytes);
  const Matrix matrix = load_matrix(text, named_pools);
  if (!matrix.well_formed) {
    refuse_matrix(matrix);
  }
  MatrixView saved = store.matrices.save(name, text, now);
  saved.findings = matrix.findings;
  return saved;
}

void refuse_matrix(const Matrix& matrix) {
  throw Refusal(Refusal::Kind::invalid, "the matrix has " + count_of(count_errors(matrix.findings), "error"),
                matrix.well_formed ? "mend the matrix, or run it as it is with --force" : "",
                matrix.findings);
}

}  // namespace gpumatrix::server

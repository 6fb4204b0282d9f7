#include "server/farm/matrices.hpp"

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "server/farm/reach.hpp"
#include "server/farm/request_error.hpp"

namespace gpumatrix::server {

MatrixView find_matrix(Tables& tables, const std::string& name, std::optional<std::int64_t> revision) {
  return require_found(
      tables.matrices.find(name, revision),
      formatted("stored matrix '{}'{}", name, revision ? formatted(" at revision {}", *revision) : ""));
}

NewMatrix check_new_matrix(const std::string& name, std::string_view bytes,
                           std::span<const Pool> named_pools) {
  if (!is_plain_name(name)) {
    throw InputError(formatted("'{}' is not a valid name for a stored matrix", name),
                     "use up to 100 letters, digits, '.', '_' and '-'");
  }
  const std::string text = decode_text(bytes);
  const Matrix matrix = load_matrix(text, named_pools);
  if (!matrix.well_formed) {
    reject_matrix(matrix);
  }
  return {MatrixView{MatrixSummary{.name = name}, text, matrix.findings}, matrix.project};
}

MatrixView save_matrix(Tables& tables, const NewMatrix& matrix, std::optional<std::int64_t> base_revision,
                       const Token& author, Time now) {
  require_project(author, matrix.project);
  // Another project may have taken the name since the request was authorized.
  require_stored_matrix(author, matrix.name, tables);
  const std::optional<MatrixView> latest = tables.matrices.find(matrix.name, std::nullopt);
  if (!latest && base_revision > 0) {
    // This call throws "not found", because a matrix that does not exist cannot have that revision.
    find_matrix(tables, matrix.name, base_revision);
  }
  // Identical text is not a conflict, so a client can repeat a request whose response was lost.
  if (latest && base_revision && *base_revision != latest->revision && latest->text != matrix.text) {
    throw RequestError(
        RequestError::Kind::conflict,
        formatted("your copy of the matrix '{}' is not based on its latest revision, {}{}", latest->name,
                  latest->revision, latest->author.empty() ? "" : ", which was saved by " + latest->author),
        "merge the changes of that revision into yours, and save again");
  }
  Transaction transaction(tables.database);
  MatrixView saved = tables.matrices.save(matrix.name, matrix.text, matrix.project, author.label(), now);
  if (!latest || saved.revision != latest->revision) {
    tables.actions.add(author, ActionKind::save_matrix, formatted("matrix {}@{}", saved.name, saved.revision),
                       matrix.project, now);
  }
  transaction.commit();
  saved.findings = matrix.findings;
  return saved;
}

void reject_matrix(const Matrix& matrix) {
  throw RequestError(
      RequestError::Kind::invalid, "the matrix has " + count_of(count_errors(matrix.findings), "error"),
      matrix.well_formed ? "fix the matrix, or run it as it is with --force" : "", matrix.findings);
}

}  // namespace gpumatrix::server

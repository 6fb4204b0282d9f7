#include "server/store/matrices.hpp"

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

/// The SQL condition for a revision whose project is not in the JSON array ?1.
constexpr std::string_view is_out_of_reach =
    "?1 != '[]' AND (project IS NULL OR project NOT IN (SELECT value FROM json_each(?1)))";

MatrixSummary read_summary(Query& row) {
  return {
      .name = row.text(), .revision = row.small_integer(), .created_at = row.time(), .author = row.text()};
}

}  // namespace

MatrixView Matrices::save(const std::string& name, const std::string& text, const std::string& project,
                          const std::string& author, Time now) {
  const auto latest = find(name, std::nullopt);
  if (latest && latest->text == text) {
    return *latest;
  }
  const MatrixSummary saved{.name = latest ? latest->name : name,
                            .revision = latest ? latest->revision + 1 : 1,
                            .created_at = now,
                            .author = author};
  database_.insert(
      "INSERT INTO matrices (name, revision, created_at, author, text, project) VALUES (?, ?, ?, ?, ?, ?)",
      saved.name, saved.revision, now, author, text, project);
  return {saved, text};
}

std::optional<MatrixView> Matrices::find(const std::string& name, std::optional<std::int64_t> revision) {
  return database_
      .query(R"(SELECT name, revision, created_at, author, text FROM matrices
                WHERE name = ?1 AND (?2 IS NULL OR revision = ?2) ORDER BY revision DESC LIMIT 1)",
             name, revision)
      .first([](Query& row) { return MatrixView{read_summary(row), row.text()}; });
}

std::vector<MatrixSummary> Matrices::list(const Strings& reach, const std::string& after_name,
                                          std::int64_t limit) {
  // In a query with max(), SQLite takes the other columns from the row that has the maximum.
  return database_
      .query(formatted(R"(SELECT name, max(revision), created_at, author FROM matrices
                          WHERE name > ?2 GROUP BY name HAVING sum({}) = 0 ORDER BY name LIMIT ?3)",
                       is_out_of_reach),
             encode_json(reach), after_name, limit)
      .all(read_summary);
}

bool Matrices::is_within(const std::string& name, const Strings& reach) {
  return !database_
              .query(formatted("SELECT 1 FROM matrices WHERE name = ?2 AND {}", is_out_of_reach),
                     encode_json(reach), name)
              .next();
}

void Matrices::fill_in_projects(const std::function<std::string(const std::string& text)>& project_of) {
  for (const std::int64_t row :
       database_.query("SELECT rowid FROM matrices WHERE project IS NULL").all(&Query::integer)) {
    const std::string text =
        database_.query("SELECT text FROM matrices WHERE rowid = ?", row).first(&Query::text).value_or("");
    database_.execute("UPDATE matrices SET project = ? WHERE rowid = ?", project_of(text), row);
  }
}

std::vector<MatrixSummary> Matrices::revisions(const std::string& name, std::int64_t before,
                                               std::int64_t limit) {
  return database_
      .query(
          R"(SELECT name, revision, created_at, author FROM matrices
             WHERE name = ? AND revision < ? ORDER BY revision DESC LIMIT ?)",
          name, before, limit)
      .all(read_summary);
}

}  // namespace gpumatrix::server

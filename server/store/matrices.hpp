#pragma once

#include <functional>

#include "core/protocol/client_messages.hpp"
#include "server/store/database.hpp"

namespace gpumatrix::server {

/// Stores named matrix files. Saving adds a revision, and existing revisions never change.
class Matrices {
public:
  explicit Matrices(Database& database) : database_(database) {}

  /// Adds a revision and returns it. If the text equals the latest revision's, returns that revision instead.
  MatrixView save(const std::string& name, const std::string& text, const std::string& project,
                  const std::string& author, Time now);
  /// Returns the given revision of a matrix, or the latest if `revision` is empty.
  std::optional<MatrixView> find(const std::string& name, std::optional<std::int64_t> revision);
  /// Returns the latest revision of each matrix whose name sorts after `after_name`, sorted by name.
  /// Only matrices that are within `reach` are listed.
  std::vector<MatrixSummary> list(const Strings& reach, const std::string& after_name, std::int64_t limit);
  /// True unless a revision of the matrix has a project that is not in `reach`. An empty `reach` means all
  /// projects.
  bool is_within(const std::string& name, const Strings& reach);
  /// Stores the project of each revision that was saved before schema version 13.
  void fill_in_projects(const std::function<std::string(const std::string& text)>& project_of);
  /// Returns a matrix's revisions that are older than `before`, newest first.
  std::vector<MatrixSummary> revisions(const std::string& name, std::int64_t before, std::int64_t limit);

private:
  Database& database_;
};

}  // namespace gpumatrix::server

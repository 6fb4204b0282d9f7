#pragma once

#include "core/protocol/access_messages.hpp"
#include "server/store/database.hpp"

namespace gpumatrix::server {

/// Selects the actions to list. An empty field matches every action.
struct ActionFilter {
  std::string project;
  std::string actor;
  std::string subject;
};

/// Stores the record of who changed what. Records are never changed or deleted.
class Actions {
public:
  explicit Actions(Database& database) : database_(database) {}

  /// Adds a record. `actor` has the id 0 if the change was made directly in the data folder.
  void add(const Token& actor, ActionKind kind, const std::string& subject, const std::string& project,
           Time now);
  /// Returns the matching actions whose id is less than `before`, newest first.
  std::vector<ActionView> list(const ActionFilter& filter, std::int64_t before, std::int64_t limit);

private:
  Database& database_;
};

}  // namespace gpumatrix::server

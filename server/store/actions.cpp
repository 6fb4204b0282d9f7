#include "server/store/actions.hpp"

#include "core/text/format.hpp"

namespace gpumatrix::server {

void Actions::add(const Token& actor, ActionKind kind, const std::string& subject, const std::string& project,
                  Time now) {
  const std::optional<TokenId> token = actor.id == 0 ? std::nullopt : std::optional(actor.id);
  const std::string label = token ? actor.label() : "";
  database_.insert(
      "INSERT INTO actions (time, token_id, actor, kind, subject, project) VALUES (?, ?, ?, ?, ?, ?)", now,
      token, label, kind, subject, project);
}

std::vector<ActionView> Actions::list(const ActionFilter& filter, std::int64_t before, std::int64_t limit) {
  // Add only the conditions that the filter uses to the statement, so that SQLite can pick an index for them.
  const std::string sql = formatted(
      "SELECT id, time, token_id, actor, kind, subject, project FROM actions WHERE {}{}{}id < ?4 ORDER BY id "
      "DESC LIMIT ?5",
      filter.project.empty() ? "" : "project = ?1 AND ", filter.actor.empty() ? "" : "actor = ?2 AND ",
      filter.subject.empty() ? "" : "subject = ?3 AND ");
  return database_.query(sql, filter.project, filter.actor, filter.subject, before, limit)
      .all([](Query& row) {
        return ActionView{.id = row.integer(),
                          .time = row.time(),
                          .token = row.nullable(&Query::integer),
                          .actor = row.text(),
                          .kind = row.enumerator<ActionKind>(),
                          .subject = row.text(),
                          .project = row.text()};
      });
}

}  // namespace gpumatrix::server

#include "server/store/usage.hpp"

#include "core/protocol/json.hpp"

namespace gpumatrix::server {

std::string format_day(Time time) {
  const std::string text = format_time(time);
  return text.substr(0, text.find('T'));
}

void Usage::record(const AttemptStarted& decision, Time now) {
  add({.day = format_day(now),
       .project = decision.project,
       .pool = decision.pool,
       .attempts = 1,
       .queue_time = std::max(decision.waited, Duration(0))});
  for (const Gpu& gpu : decision.lease.gpus) {
    count_gpu_time(gpu.uuid, now);
    database_.execute("INSERT INTO gpu_holders VALUES (?, ?, ?, ?, ?)", gpu.uuid, decision.lease.attempt,
                      decision.project, decision.pool, now);
  }
}

void Usage::record(const AttemptEnded& decision, Time now) {
  for (const Gpu& gpu : decision.lease.gpus) {
    count_gpu_time(gpu.uuid, now);
    database_.execute("DELETE FROM gpu_holders WHERE gpu = ? AND attempt_id = ?", gpu.uuid,
                      decision.lease.attempt);
  }
}

void Usage::count_running_attempts(Time now) {
  const Strings uuids = database_
                            .query("SELECT DISTINCT gpu FROM gpu_holders WHERE counted_until <= ? LIMIT 100",
                                   Time(now - std::chrono::minutes(1)))
                            .all(&Query::text);
  for (const std::string& uuid : uuids) {
    count_gpu_time(uuid, now);
  }
}

void Usage::skip_downtime(Time now) {
  database_.execute("UPDATE gpu_holders SET counted_until = ?", now);
}

void Usage::count_gpu_time(const std::string& uuid, Time now) {
  struct Holder {
    std::string project;
    std::string pool;
    Time counted_until;
  };
  const std::vector<Holder> holders =
      database_.query("SELECT project, pool, counted_until FROM gpu_holders WHERE gpu = ?", uuid)
          .all([](Query& row) {
            return Holder{.project = row.text(), .pool = row.text(), .counted_until = row.time()};
          });
  for (const Holder& holder : holders) {
    for (Time start = holder.counted_until; start < now;) {
      const Time end =
          std::min<Time>(now, std::chrono::floor<std::chrono::days>(start) + std::chrono::days(1));
      add({.day = format_day(start),
           .project = holder.project,
           .pool = holder.pool,
           .gpu_time = (end - start) / std::ssize(holders)});
      start = end;
    }
  }
  database_.execute("UPDATE gpu_holders SET counted_until = ? WHERE gpu = ?", now, uuid);
}

void Usage::add(const UsageRow& row) {
  database_.execute(R"(INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                       SET attempts = attempts + excluded.attempts, queue_time = queue_time + excluded.queue_time,
                           gpu_time = gpu_time + excluded.gpu_time)",
                    row.day, row.project, row.pool, row.attempts, row.queue_time.count(),
                    row.gpu_time.count());
}

std::vector<UsageRow> Usage::totals(const UsageQuery& query) {
  return database_
      .query(R"(SELECT iif(?1, day, NULL), iif(?2, project, NULL), iif(?3, pool, NULL),
                       sum(attempts), sum(queue_time), sum(gpu_time)
                FROM usage
                WHERE day >= ?4 AND (?5 = '' OR day <= ?5) AND ?6 IN ('', project) AND ?7 IN ('', pool)
                  AND (?8 = '[]' OR project IN (SELECT value FROM json_each(?8)))
                GROUP BY 1, 2, 3 ORDER BY 1, 2, 3)",
             query.by_day ? 1 : 0, query.by_project ? 1 : 0, query.by_pool ? 1 : 0, query.from, query.to,
             query.project, query.pool, encode_json(query.reach))
      .all([](Query& row) {
        return UsageRow{.day = row.nullable(&Query::text),
                        .project = row.nullable(&Query::text),
                        .pool = row.nullable(&Query::text),
                        .attempts = row.integer(),
                        .queue_time = Duration(row.integer()),
                        .gpu_time = Duration(row.integer())};
      });
}

}  // namespace gpumatrix::server

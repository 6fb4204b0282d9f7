#include "server/store/test_cases.hpp"

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "server/store/case_summary.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::int64_t results_per_erase_step = 5000;

/// No project's name can start like this.
constexpr std::string_view untrusted_prefix = "untrusted:";

/// The SQL condition for a case that one of the last three runs of its series has reported.
constexpr std::string_view is_current = "series.runs - last_seen < 3";

/// Joins the case ?5 and ?6 of the series ?1 to ?4.
constexpr std::string_view one_case = R"(test_series AS series CROSS JOIN test_cases AS cases
    ON (series.project, entry, pool, test) = (?1, ?2, ?3, ?4) AND (series_id, suite, name) = (series.id, ?5, ?6))";

}  // namespace

TestSeries storage_series(TestSeries series, bool untrusted) {
  if (untrusted) {
    series.project.insert(0, untrusted_prefix);
  }
  return series;
}

void TestCases::record(const CaseSource& source, const std::vector<TestCase>& cases) {
  if (cases.empty()) {
    return;
  }
  const auto& [project, entry, pool, test_name] = source.series;
  const auto [series, runs] =
      database_
          .query(
              R"(INSERT INTO test_series (project, entry, pool, test, runs, last_run) VALUES (?, ?, ?, ?, 1, ?)
                         ON CONFLICT DO UPDATE SET runs = runs + (excluded.last_run > last_run),
                                                   last_run = max(last_run, excluded.last_run)
                         RETURNING id, runs)",
              project, entry, pool, test_name, source.run)
          .all([](Query& row) { return std::array{row.integer(), row.integer()}; })
          .at(0);
  std::int64_t position = 0;
  for (const TestCase& test : cases) {
    CaseSummary summary;
    std::optional<std::int64_t> id =
        database_
            .query(
                "SELECT time, recent, failed_source, id FROM test_cases WHERE (series_id, suite, name) = (?, "
                "?, ?)",
                series, test.suite, test.name)
            .first([&](Query& row) {
              summary = {.time = Duration(row.integer()), .recent = row.text(), .failed_source = row.text()};
              return row.integer();
            });
    if (!id) {
      id = database_.insert("INSERT INTO test_cases (series_id, suite, name, project) VALUES (?, ?, ?, ?)",
                            series, test.suite, test.name, project);
    }
    if (!test.carried_over) {
      summary.add(test.outcome, test.time, source.fingerprint);
    }
    database_.execute(R"(UPDATE test_cases SET results = results + 1, time = ?, recent = ?, flakes = ?,
                           failed_source = ?, last_seen = ?, last_job = ? WHERE id = ?)",
                      summary.time.count(), summary.recent, summary.flakes(), summary.failed_source, runs,
                      source.job, *id);
    database_.execute("INSERT INTO case_results VALUES (?, ?, ?, ?, ?, ?, ?)", source.attempt, *id, position,
                      test.outcome, test.time.count(), test.carried_over ? 1 : 0, test.message);
    ++position;
  }
}

std::vector<TestCase> TestCases::of_attempt(AttemptId attempt) {
  return database_
      .query(R"(WITH earlier AS MATERIALIZED (
                  SELECT id FROM attempts WHERE job_id = (SELECT job_id FROM attempts WHERE id = ?1) AND id < ?1)
                SELECT suite, name, outcome, message, result.time, carried_over,
                       (SELECT old.message FROM earlier CROSS JOIN case_results AS old
                        WHERE old.attempt_id = earlier.id AND old.case_id = result.case_id AND old.outcome = 'failed'
                        ORDER BY earlier.id LIMIT 1)
                FROM case_results AS result CROSS JOIN test_cases ON test_cases.id = case_id
                WHERE attempt_id = ?1 ORDER BY position)",
             attempt)
      .all([](Query& row) {
        return TestCase{.suite = row.text(),
                        .name = row.text(),
                        .outcome = row.enumerator<TestOutcome>(),
                        .message = row.text(),
                        .time = Duration(row.integer()),
                        .carried_over = row.integer() != 0,
                        .earlier_failure = row.nullable(&Query::text)};
      });
}

std::vector<TestCase> TestCases::failed_in(AttemptId attempt, std::int64_t limit) {
  return database_
      .query(R"(SELECT suite, name FROM case_results CROSS JOIN test_cases ON test_cases.id = case_id
                WHERE attempt_id = ? AND outcome = 'failed' ORDER BY position LIMIT ?)",
             attempt, limit)
      .all([](Query& row) { return TestCase{.suite = row.text(), .name = row.text()}; });
}

std::optional<TestOutcome> TestCases::outcome_in(AttemptId attempt, const TestSeries& series,
                                                 const TestCase& test) {
  // "failed" sorts before "passed", and that before "skipped".
  static const std::string sql = formatted(
      "SELECT outcome FROM {} CROSS JOIN case_results ON (attempt_id, case_id) = (?7, cases.id) ORDER BY "
      "outcome",
      one_case);
  return database_
      .query(sql, series.project, series.entry, series.pool, series.test, test.suite, test.name, attempt)
      .first(&Query::enumerator<TestOutcome>);
}

bool TestCases::is_flaky(const TestSeries& series, const TestCase& test) {
  static const std::string sql = formatted("SELECT 1 FROM {} WHERE flakes > 0", one_case);
  return database_.query(sql, series.project, series.entry, series.pool, series.test, test.suite, test.name)
      .next();
}

std::vector<CaseTime> TestCases::times(const TestSeries& series, std::int64_t limit) {
  static const std::string sql = formatted(
      R"(SELECT suite, name, time FROM test_series AS series CROSS JOIN test_cases ON series_id = series.id
         WHERE (series.project, entry, pool, test) = (?, ?, ?, ?) AND {} ORDER BY time DESC, suite, name LIMIT ?)",
      is_current);
  return database_.query(sql, series.project, series.entry, series.pool, series.test, limit)
      .all([](Query& row) {
        return CaseTime{.key = TestCase{.suite = row.text(), .name = row.text()}.key(),
                        .time = Duration(row.integer())};
      });
}

std::vector<CaseHistory> TestCases::list(const CaseFilter& filter, std::int64_t limit) {
  const std::string sql = formatted(
      R"(SELECT cases.project, entry, pool, test, suite, name, time, recent, flakes, last_job
         FROM test_cases AS cases CROSS JOIN test_series AS series ON series.id = series_id
         WHERE {} AND {} AND cases.project NOT GLOB '{}*'
           AND ?2 IN ('', pool) AND ?3 IN ('', entry) AND {} {} DESC, cases.id LIMIT ?4)",
      filter.project.empty() ? "?1 = ''" : "cases.project = ?1",
      filter.reach.empty() ? "?5 = '[]'" : "cases.project IN (SELECT value FROM json_each(?5))",
      untrusted_prefix, is_current, filter.flaky ? "AND flakes > 0 ORDER BY flakes" : "ORDER BY time");
  return database_.query(sql, filter.project, filter.pool, filter.entry, limit, encode_json(filter.reach))
      .all([](Query& row) {
        return CaseHistory{
            TestSeries{.project = row.text(), .entry = row.text(), .pool = row.text(), .test = row.text()},
            row.text(),
            row.text(),
            Duration(row.integer()),
            CaseSummary{.recent = row.text()}.results(),
            row.small_integer(),
            row.integer()};
      });
}

bool TestCases::erase_results(RunId run, JobId after_job) {
  const std::vector<std::int64_t> cases =
      database_
          .query(R"(DELETE FROM case_results WHERE (attempt_id, case_id, position) IN (
                           SELECT result.attempt_id, case_id, position
                           FROM jobs CROSS JOIN attempts ON job_id = jobs.id
                           CROSS JOIN case_results AS result ON result.attempt_id = attempts.id
                           WHERE run_id = ? AND jobs.id > ? LIMIT ?)
                         RETURNING case_id)",
                 run, after_job, results_per_erase_step)
          .all(&Query::integer);
  for (const std::int64_t id : cases) {
    database_.execute("UPDATE test_cases SET results = results - 1 WHERE id = ?", id);
    for (const std::int64_t series :
         database_.query("DELETE FROM test_cases WHERE id = ? AND results = 0 RETURNING series_id", id)
             .all(&Query::integer)) {
      database_.execute(
          "DELETE FROM test_series WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM test_cases WHERE series_id = "
          "?1)",
          series);
    }
  }
  return std::ssize(cases) == results_per_erase_step;
}

std::optional<std::pair<AttemptId, std::vector<TestCase>>> TestCases::take_old_report() {
  auto report = database_.query("SELECT attempt_id, cases FROM test_reports ORDER BY attempt_id LIMIT 1")
                    .first([](Query& row) {
                      const AttemptId attempt = row.integer();
                      return std::pair(attempt, decode_json<std::vector<TestCase>>(row.text()));
                    });
  if (report) {
    database_.execute("DELETE FROM test_reports WHERE attempt_id = ?", report->first);
  }
  return report;
}

}  // namespace gpumatrix::server

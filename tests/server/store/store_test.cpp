// Tests schema migration, retention and backups. The fixtures `schema1` and `schema6` are data folders that
// were written by the releases with those schema versions.

#include "core/log/log.hpp"
#include "server/farm/farm.hpp"
#include "server/farm/job_view.hpp"
#include "server/farm/manifest.hpp"
#include "server/farm/retention.hpp"
#include "server/farm/run_operations.hpp"
#include "server/farm/suites.hpp"
#include "server/store/backup.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/run_view.hpp"

namespace gpumatrix::test {
namespace {

using namespace server;
using namespace std::chrono_literals;

/// Provides a writable copy of the `schema1` data folder.
class StoreTest : public testing::Test {
protected:
  StoreTest() {
    log::set_level(log::Level::error);
    fs::copy(source_path("tests/server/store/schema1"), data.path(), fs::copy_options::recursive);
  }

  /// Checks that `folder` has all of the fixture's data, and that its unfinished run can be completed.
  void expect_intact(const fs::path& folder) const {
    Store store(folder);
    Farm farm(store, Policy(), [this] { return now; });
    const RunView run = view_run(FarmHandle(farm), 1);
    EXPECT_EQ(run.verdict, Verdict::failed);
    EXPECT_EQ(join(run.jobs, "; ", [](const JobView& job) { return job.step() + " " + name_of(job.state); }),
              "build passed; good on hopper passed; bad on hopper failed");
    EXPECT_EQ(run.jobs.at(2).attempt->exit_code, 3);
    EXPECT_EQ(run.jobs.at(2).attempt->gpus.at(0).model, "NVIDIA H100");
    EXPECT_EQ(store.attempts.read_log(3, 0), "broken\n");
    EXPECT_EQ(store.attempts.audit(1)->files.at(0).path, "out.o");
    EXPECT_EQ(Digest::of_file(store.blobs.path_of(store.attempts.artifacts(1).at(0).sha256)), artifact);
    EXPECT_TRUE(store.blobs.size_of(*run.source.sha256));
    EXPECT_THAT(store.matrices.find("ci", 1)->text, HasSubstr("project: blur"));
    EXPECT_TRUE(store.tokens.is_valid(1) && !store.tokens.is_valid(2));
    EXPECT_FALSE(store.tokens.find(1)->is_limited());
    EXPECT_TRUE(store.matrices.is_within("ci", {"blur"}) && !store.matrices.is_within("ci", {"other"}));
    EXPECT_THAT(store.actions.list({.subject = "run 1"}, 100, 100), SizeIs(1));
    EXPECT_EQ(store.database.query("PRAGMA integrity_check").first(&Query::text), "ok");

    // The fixture's second run was in progress, and must be able to continue.
    EXPECT_EQ(store.attempts.read_log(4, 0), "started\n");
    const AttemptResult pass{Status{.state = JobState::passed}, AttemptFacts{.exit_code = 0}};
    farm.finish(*store.attempts.find(4), pass);
    farm.register_worker("w", worker_with({"12.8"}));
    farm.open_claim("w", {.accept = 1});
    farm.finish(*store.attempts.find(5), pass);
    EXPECT_EQ(view_run(FarmHandle(farm), 2).verdict, Verdict::passed);
  }

  /// Returns the time at which the first run finished, plus `time`.
  static Time after_first_run(Store& store, Duration time) { return *store.runs.find(1)->finished_at + time; }

  /// Makes every blob look as if it had been added just before the first run finished.
  static void backdate_blobs(Store& store) {
    const auto time = std::chrono::file_clock::from_sys(after_first_run(store, -1s));
    for (const Digest& digest : store.history.all_blobs()) {
      fs::last_write_time(store.blobs.path_of(digest), time);
    }
  }

  Folder data;
  Time now = system_time();
  Digest artifact = Digest::of(corpus_file("118-sm90.o"));
};

TEST_F(StoreTest, MigratesSchemaOneAndResumesItsRuns) {
  ASSERT_EQ(Database(database_path(data.path()), Database::Schema::as_found)
                .query("PRAGMA user_version")
                .first(&Query::integer),
            1);
  expect_intact(data.path());
}

TEST(ReleasedData, MigratesSchemaSixAndMarksOldPassesAsNotTraced) {
  const Folder data;
  fs::copy(source_path("tests/server/store/schema6"), data.path(), fs::copy_options::recursive);
  Store store(data.path());
  Farm farm(store, Policy(), system_time);
  const auto describe = [&](RunId id) {
    const RunView run = view_run(FarmHandle(farm), id);
    return run.verdict_text() + ": " + run.totals();
  };
  EXPECT_EQ(describe(1), "passed with caveats (not_traced, untested): 2 passed");
  EXPECT_EQ(describe(2), "failed: 1 passed, 1 failed");
  EXPECT_EQ(describe(3), "incomplete: 2 passed, 1 not run");
  EXPECT_THAT(caveat_codes(store.runs.find(1)->caveats), ElementsAre("not_traced", "untested"));
  EXPECT_THAT(store.runs.unassessed(), IsEmpty());
  EXPECT_FALSE(farm.view_job(2).attempt->gpu_work);
  EXPECT_THAT(store.attempts.list_for_job(4), SizeIs(2));
  for (const RunId run : {1, 2, 3}) {
    store.jobs.visit(run, [&](const JobRecord& job) {
      EXPECT_EQ(job.inputs, job.build ? std::vector{*job.build} : std::vector<JobId>()) << "job " << job.id;
    });
  }
  EXPECT_EQ(recipe_of(*store.jobs.find(2), store).inputs.at(0).path, "fill.o");
  EXPECT_EQ(make_manifest(1, store).entries.at(0).files.at(0).path, "fill.o");
  EXPECT_FALSE(store.database.query("PRAGMA foreign_key_check").next());
  migrate_test_reports(store);
  EXPECT_EQ(
      store.test_cases
          .list({.project = store.runs.find(store.jobs.find(store.attempts.find(7)->job)->run)->project}, 1)
          .size(),
      1U);
  EXPECT_EQ(store.test_cases.of_attempt(7).at(0).message, "off by one");
  EXPECT_EQ(store.attempts.read_log(7, 0), "testing\n");
  EXPECT_EQ(store.attempts.audit(1)->files.at(0).path, "fill.o");
  EXPECT_TRUE(store.matrices.find("release", 1));
  for (const Digest& digest : store.history.all_blobs()) {
    EXPECT_EQ(Digest::of_file(store.blobs.path_of(digest)), digest);
  }
  EXPECT_EQ(store.database.query("PRAGMA integrity_check").first(&Query::text), "ok");
}

TEST_F(StoreTest, BackupIsAUsableDataFolderAndNeverOverwrites) {
  const Folder elsewhere;
  const Store running(data.path());
  EXPECT_EQ(back_up(data.path(), elsewhere / "copy/").blobs, 3U);
  expect_intact(elsewhere / "copy");
  EXPECT_THAT(input_error_of([&] { back_up(data.path(), elsewhere / "copy"); }), HasSubstr("already exists"));
  EXPECT_THAT(input_error_of([&] { back_up(elsewhere.path(), elsewhere / "new"); }),
              HasSubstr("not a server's data folder"));

  write_file(running.blobs.path_of(artifact), "rot");
  EXPECT_THAT(back_up(data.path(), elsewhere / "second").lost, ElementsAre(artifact));
}

TEST_F(StoreTest, RetentionByAgeKeepsUnfinishedRunsAndPausesDuringABackup) {
  Store store(data.path());
  backdate_blobs(store);
  const Time end = after_first_run(store, 0s);
  Retention(store, {}).step(end + 10'000h);
  Retention retention(store, {.age = 2h});
  retention.step(end + 2h - 1s);
  {
    const auto backup = try_lock_blobs(data.path());
    retention.step(end + 3h);
  }
  ASSERT_TRUE(store.runs.find(1));

  retention.step(end + 3h);
  EXPECT_FALSE(store.runs.find(1) || store.attempts.find(1) || store.blobs.size_of(artifact));
  retention.step(end + 10'000h);
  EXPECT_TRUE(store.blobs.size_of(*store.runs.find(2)->source.sha256));
  EXPECT_EQ(store.attempts.read_log(4, 0), "started\n");
  EXPECT_EQ(store.attempts.last_id(), 4);
}

TEST_F(StoreTest, RetentionKeepsAReleasedRunUntilItIsWithdrawn) {
  Store store(data.path());
  backdate_blobs(store);
  const Time later = after_first_run(store, 10'000h);
  Farm farm(store, Policy(), [&] { return later; });
  farm.release(1, true);
  Retention retention(store, {.age = 1h, .bytes = 1});
  retention.step(later);
  EXPECT_TRUE(store.runs.find(1));
  EXPECT_TRUE(store.blobs.size_of(artifact));
  farm.withdraw_release(1);
  retention.step(later);
  EXPECT_FALSE(store.runs.find(1));
}

TEST_F(StoreTest, RetentionBySizeDeletesOnlyWhileOverTheLimit) {
  Store store(data.path());
  backdate_blobs(store);
  const Time end = after_first_run(store, 0s);
  Retention(store, {.bytes = 1'000'000}).step(end + 1h);
  const std::int64_t size = store.history.database_bytes() + store.blobs.total_bytes();
  EXPECT_EQ(store.blobs.total_bytes(), 2950 + 8896 + 2874);
  Retention(store, {.bytes = size}).step(end + 1h);
  Retention(store, {.bytes = size - 1}).step(end + 1s);
  ASSERT_TRUE(store.runs.find(1));
  Retention(store, {.bytes = size - 1}).step(end + 1h);
  EXPECT_FALSE(store.runs.find(1));
  EXPECT_EQ(store.blobs.total_bytes(), *store.blobs.size_of(*store.runs.find(2)->source.sha256));
}

TEST_F(StoreTest, ReuploadedBlobIsKeptForADayEvenIfItsRunIsDeleted) {
  Store store(data.path());
  const Time end = after_first_run(store, 0s);
  fs::last_write_time(store.blobs.path_of(artifact), std::chrono::file_clock::from_sys(end + 1h));
  Retention retention(store, {.age = 1h});
  retention.step(end + 2h);
  EXPECT_TRUE(!store.runs.find(1) && store.blobs.size_of(artifact));
  retention.step(end + 26h);
  EXPECT_FALSE(store.blobs.size_of(artifact));
}

TEST_F(StoreTest, UnreferencedUploadDoesNotCountTowardTheSizeLimit) {
  Store store(data.path());
  Retention retention(store, {.bytes = 1'000'000});
  retention.step(after_first_run(store, 1h));
  const std::string large(2'000'000, 'x');
  IncomingFile upload(store.blobs.incoming_folder());
  upload.write(large);
  store.blobs.add(upload, Digest::of(large));
  retention.step(after_first_run(store, 1h));
  Retention(store, {.bytes = 1'000'000}).step(after_first_run(store, 1h));
  EXPECT_TRUE(store.runs.find(1));
}

TEST_F(StoreTest, OpeningRemovesGroupAndOtherPermissions) {
  const Store store(data.path());
  for (const char* name : {"gpumatrix.db", "gpumatrix.db-wal", "blobs"}) {
    EXPECT_EQ(fs::status(data / name).permissions() & ~fs::perms::owner_all, fs::perms::none) << name;
  }
}

}  // namespace
}  // namespace gpumatrix::test

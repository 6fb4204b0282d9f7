// Runs the real scheduler and store under lost, late and repeated messages, crashing workers and servers,
// unhealthy GPUs and a full disk. GPUMATRIX_SEEDS=FIRST-LAST selects the seeds. A failure reports its seed,
// and running that seed again reproduces the failure.

#include <iostream>

#include "core/log/log.hpp"
#include "core/process/environment.hpp"
#include "core/text/format.hpp"
#include "server/farm/run_operations.hpp"
#include "tests/simulation/machine.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace simulation;

/// How long faults are injected at the start of each scenario.
constexpr Duration fault_period = 3min;
/// How long the runs may take to end after the faults stop. This is far below the queue timeout, so that a
/// job that the scheduler has forgotten cannot end by timing out.
constexpr Duration recovery_limit = 1h;

/// Returns the job lists from which a scenario picks its runs.
const std::vector<std::vector<JobSpec>>& plans() {
  static const auto all = [] {
    std::vector<std::vector<JobSpec>> made;
    for (const char* matrix :
         {"cuda: 12.4", "cuda: [11.8, 12.4]\npools: [hopper]\ntest: {run: t}",
          "cuda: 12.4\npools: [hopper, {gpu: sm_90, count: 2}, ampere]\ntest: {run: t}",
          "cuda: 12.4\nqueue_timeout: 1m\npools: [hopper, {gpu: volta, optional: true}]\ntest: {run: t}",
          "pools: [ampere]\ntest: {run: t}\nmatrix: [{cuda: 11.8, allow_failure: true}, {cuda: 12.4}]",
          R"(cuda: 12.4
pools: [ampere, {gpu: sm_90, count: 2}]
test: {run: t, runner: ctest, shards: 4, share: 4})",
          "cuda: 12.4\nqueue_timeout: 1m\npools: [volta]\ntest: {run: t}"}) {
      made.push_back(plan_run(load_valid(matrix), {}));
    }
    return made;
  }();
  return all;
}

/// Returns a matrix of two to six entries with random `needs`, in a random order, and with random kinds of
/// jobs.
std::string random_graph(World& world) {
  const auto pick = [&](const Strings& choices) {
    return choices.at(static_cast<std::size_t>(world.random_below(static_cast<int>(choices.size()))));
  };
  Strings rows;
  for (int entry = 0, count = 2 + world.random_below(5); entry < count; ++entry) {
    // An entry needs only entries with lower numbers, so there is no cycle.
    Strings needs;
    for (int earlier = 0; earlier < entry; ++earlier) {
      if (world.random_below(5) < 2) {
        needs.push_back(formatted("e{}", earlier));
      }
    }
    std::string row = formatted("name: e{}, needs: [{}]", entry, join(needs, ", "));
    row += pick({", cuda: 12.4", ", cuda: 12.4, audit: false", ", cuda: none"});
    row += pick({"", "", ", build: {cpus: 3}", ", build: {cpus: 2}", ", labels: [big]"});
    row += pick({"", "", "", ", allow_failure: true"});
    row += pick(
        {"", "", ", test: {run: t, labels: null, pools: [any]}", ", test: {run: t, pools: [none]}",
         ", test: {run: t, labels: null, pools: [hopper], cpus: 2, allow_failure: true}",
         ", test: {run: t, labels: null, pools: [hopper], runner: pytest, shards: 3, share: 2, retries: 1}",
         ", test: {run: t, labels: null, pools: [any], shards: 2, share: 3, retries: 2}"});
    rows.insert(rows.begin() + world.random_below(entry + 1), "{" + row + "}");
  }
  if (world.random_below(2) == 0) {
    rows.emplace_back(
        "{name: only-tests, cuda: none, needs: [e0, e1], build: none, test: {run: t, pools: [any, none]}}");
  }
  return formatted("build: {{run: make}}\nmatrix: [{}]", join(rows, ", "));
}

/// One simulation: three workers, a few runs and a random series of incidents, all derived from one seed.
class Scenario {
public:
  Scenario(std::uint64_t seed, const fs::path& folder, const std::string& setup_sql)
      : world_(seed, folder, setup_sql) {
    // The last worker may share a GPU with the first, as a second worker on the same machine does.
    fleet_ = {worker_with({"12.4"}, {gpu("a", "9.0"), gpu("b", "9.0")}),
              worker_with({"11.8", "12.4"}, {gpu("c", "8.0")}, 2),
              worker_with({"11.8"}, {gpu(world_.random_below(2) == 0 ? "b" : "d", "9.0")})};
    processes_.resize(fleet_.size());
    for (std::size_t machine = 0; machine < fleet_.size(); ++machine) {
      fleet_[machine].name = formatted("machine-{}", machine);
      fleet_[machine].features = {feature::pipelines, feature::suites};
      fleet_[machine].labels = machine == 1 ? Strings{"big"} : Strings();
      fleet_[machine].resources.cpus = worker_cpus;
      boot(machine);
    }
    for (int runs = 1 + world_.random_below(3); runs > 0; --runs) {
      world_.after(world_.random_duration(fault_period / 3), [this, runs] { submit(runs, make_run(runs)); });
      unacknowledged_.insert(runs);
    }
    for (int incidents = world_.random_below(12); incidents > 0; --incidents) {
      world_.after(world_.random_duration(fault_period), [this] { trigger_incident(); });
    }
    world_.after(fault_period, [this] { world_.stop_faults(); });
  }

  /// Runs until the faults have stopped and every run has ended. Adds the outcomes to `outcome_counts`.
  void play(std::map<std::string, int>& outcome_counts) {
    const Time faults_end = world_.now() + fault_period;
    while (world_.now() < faults_end || !world_.is_up() || !unacknowledged_.empty() ||
           !world_.checker().all_runs_have_ended()) {
      require(world_.now() < faults_end + recovery_limit, "a run did not end after the faults stopped");
      world_.step();
    }
    world_.checker().check_logs(world_.store().database);
    world_.checker().count_outcomes(outcome_counts);
  }

private:
  void boot(std::size_t machine) {
    ++boots_;
    processes_[machine] = std::make_shared<Machine>(world_, formatted("1.{}", boots_), fleet_[machine]);
    processes_[machine]->claim();
  }

  std::vector<JobSpec> make_jobs() {
    if (world_.random_below(3) > 0) {
      return plan_run(load_valid(random_graph(world_)), {});
    }
    return plans().at(static_cast<std::size_t>(world_.random_below(static_cast<int>(plans().size()))));
  }

  server::NewRun make_run(int key) {
    return {.summary = {.project = world_.random_below(3) == 0 ? limited_project : "main",
                        .branch = "trunk",
                        .priority = world_.random_below(2),
                        .fail_fast = world_.random_below(4) == 0},
            .jobs = make_jobs(),
            .token = 1,
            .idempotency_key = std::to_string(key),
            .supersede = world_.random_below(6) == 0};
  }

  /// Submits a run, and repeats the request until the response arrives.
  void submit(int key, const server::NewRun& run) {
    if (!unacknowledged_.contains(key)) {
      return;
    }
    world_.request([this, key, run] {
      const RunId id = server::start_run(server::FarmHandle(world_.farm()), run);
      world_.checker().record_submission(id, key, run.jobs, world_.store().database);
      world_.transmit([this, key] { unacknowledged_.erase(key); });
    });
    world_.after(10s, [this, key, run] { submit(key, run); });
  }

  /// Sends a user's request. The server may reject it, which is not a violation.
  void send_user_request(const Action& action) {
    world_.request([action] {
      try {
        action();
      } catch (const server::RequestError&) {
        return;
      }
    });
  }

  void drain_for_a_while(const std::string& name) {
    send_user_request([this, name] {
      world_.farm().set_drained(name, true);
      world_.after(world_.random_duration(1min), [this, name] { resume(name); });
    });
  }

  void resume(const std::string& name) {
    if (!world_.is_up() || contains(world_.store().drains.names(), name)) {
      send_user_request([this, name] { world_.farm().set_drained(name, false); });
      world_.after(10s, [this, name] { resume(name); });
    }
  }

  /// Triggers a random server crash, worker restart, full disk, drain, cancellation or retry.
  void trigger_incident() {
    const auto machine = static_cast<std::size_t>(world_.random_below(3));
    const auto jobs = world_.checker().submitted_jobs();
    const auto target =
        jobs.empty() ? std::pair<RunId, JobId>(1, 1)
                     : jobs.at(static_cast<std::size_t>(world_.random_below(static_cast<int>(jobs.size()))));
    const RunId run = target.first;
    const int kind = world_.random_below(19);
    if (kind < 4) {
      world_.crash_server(world_.random_duration(2 * policy.lease));
    } else if (kind < 9 && processes_[machine]) {
      const auto process = std::exchange(processes_[machine], nullptr);
      if (kind == 4) {
        process->drain();
      } else {
        process->kill();
      }
      world_.after(world_.random_duration(2 * policy.lease), [this, machine] { boot(machine); });
    } else if (kind < 11) {
      world_.fill_disk(world_.random_duration(2 * policy.lease));
    } else if (kind == 11) {
      drain_for_a_while(fleet_[machine].name);
    } else if (kind == 12) {
      send_user_request([this, run] { server::cancel_run(server::FarmHandle(world_.farm()), run); });
    } else {
      const auto job = kind < 16 ? std::nullopt : std::optional(target.second);
      send_user_request([this, run, job] {
        server::retry_run(server::FarmHandle(world_.farm()), run, job);
        world_.checker().record_retry(run, job.value_or(0));
      });
    }
  }

  World world_;
  std::vector<WorkerInfo> fleet_;
  /// The current process of each worker in `fleet_`. Null while the worker is down.
  std::vector<std::shared_ptr<Machine>> processes_;
  /// The idempotency keys of the runs whose submission has not been answered yet.
  std::set<int> unacknowledged_;
  int boots_ = 0;
};

/// Runs the seeds from `first` to `last`. Returns the first violation, or an empty string if there is none.
std::string simulate(std::uint64_t first, std::uint64_t last, const std::string& setup_sql,
                     std::map<std::string, int>& outcome_counts) {
  log::set_level(log::Level::error);
  // Keep the store in memory if possible, or waiting for the disk would take nearly all of the time.
  const fs::path parent = fs::exists("/dev/shm") ? "/dev/shm" : fs::temp_directory_path();
  // Copying an empty store is much faster than creating its tables for each seed.
  const ScratchFolder empty_store(parent);
  std::ignore = server::Store(empty_store.path());
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    try {
      const ScratchFolder folder(parent);
      fs::copy(empty_store.path(), folder.path(), fs::copy_options::recursive);
      Scenario(seed, folder.path(), setup_sql).play(outcome_counts);
    } catch (const std::exception& error) {
      return formatted("seed {}: {}", seed, error.what());
    }
  }
  return {};
}

TEST(Simulation, TheFarmKeepsItsInvariantsUnderFaults) {
  const Strings given = split(own_variable("GPUMATRIX_SEEDS"), "-");
  std::map<std::string, int> outcome_counts;
  ASSERT_EQ(simulate(given.empty() ? 1 : std::stoull(given.front()),
                     given.empty() ? 500 : std::stoull(given.back()), "", outcome_counts),
            "");
  for (const auto& [end, count] : outcome_counts) {
    std::cout << count << "\t" << end << "\n";
  }
  for (const char* end :
       {"run passed", "run failed", "run incomplete", "run cancelled", "job errored worker_lost",
        "job errored gpu_sick", "job not_run fail_fast", "job not_run queue_timeout",
        "job not_run build_failed", "job not_run not_built", "job cancelled superseded", "job failed cases",
        "job passed on a retry", "job passed alone", "attempt shared its GPU"}) {
    EXPECT_TRUE(outcome_counts.contains(end) || !given.empty()) << "no seed reaches: " << end;
  }
}

TEST(Simulation, TheSameSeedsGiveTheSameOutcomes) {
  std::map<std::string, int> first;
  std::map<std::string, int> second;
  simulate(1, 30, "", first);
  simulate(1, 30, "", second);
  EXPECT_EQ(first, second);
}

TEST(Simulation, CatchesInjectedBugs) {
  const std::vector<std::pair<std::string, std::string>> bugs{
      {"BEFORE UPDATE ON attempts WHEN new.reason = 'worker_lost' BEGIN SELECT raise(IGNORE); END",
       "live attempt"},
      {"AFTER UPDATE ON runs WHEN new.verdict = 'incomplete' BEGIN UPDATE runs SET verdict = 'passed' WHERE "
       "id = new.id; END",
       "is green though"},
      // This bug shows only if the server restarts between two infrastructure failures of one job.
      {"AFTER UPDATE ON jobs WHEN new.setbacks > 0 BEGIN UPDATE jobs SET setbacks = 0 WHERE id = new.id; END",
       "tried too often"},
      // A build loses its edges, while its cells keep theirs.
      {"BEFORE INSERT ON job_inputs WHEN (SELECT build_id FROM jobs WHERE id = new.job_id) IS NULL BEGIN "
       "SELECT raise(IGNORE); END",
       "a build that"},
      // This bug shows only if the server restarts between two failures of one job.
      {"AFTER UPDATE ON jobs WHEN new.retries > 0 BEGIN UPDATE jobs SET retries = 0 WHERE id = new.id; END",
       "retried too often"},
      // The server no longer notices that a shard has dropped a case.
      {"AFTER INSERT ON jobs BEGIN UPDATE jobs SET spec = json_remove(spec, '$.cell.runner') WHERE id = "
       "new.id; "
       "UPDATE spec_fields SET value = json_remove(value, '$.runner') WHERE name = 'cell'; END",
       "dropped a case"},
      {"BEFORE INSERT ON log_chunks WHEN new.end_offset > 20 BEGIN SELECT raise(IGNORE); END",
       "a log has a gap"},
  };
  for (const auto& [trigger, expected_message] : bugs) {
    std::map<std::string, int> outcome_counts;
    EXPECT_THAT(simulate(1, 2000, "CREATE TEMP TRIGGER bug " + trigger, outcome_counts),
                HasSubstr(expected_message));
  }
}

}  // namespace
}  // namespace gpumatrix::test

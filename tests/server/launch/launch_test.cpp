// Tests the launching of workers, with a fake in place of Slurm or Kubernetes (the engine). The tests against
// real clusters are in tests/system.

#include <mutex>

#include "core/log/log.hpp"
#include "core/text/format.hpp"
#include "server/config.hpp"
#include "server/farm/run_operations.hpp"
#include "server/launch/kubernetes_job.hpp"
#include "server/launch/launch_manager.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/run_view.hpp"

namespace gpumatrix::test {
namespace {

using namespace server;
using namespace std::chrono_literals;
using Phase = LaunchStatus::Phase;
using kubernetes::Json;

/// The state of the fake Slurm cluster. All pools share it, and it survives a server restart.
struct Engine {
  std::mutex mutex;
  std::map<std::string, LaunchStatus> jobs;
  std::vector<LaunchOrder> orders;
  std::size_t max_concurrent_jobs = 0;

  /// If set, starting a launch fails with this error. The job is still created, as if the response were lost.
  std::string start_error;
  bool is_slow_to_cancel = false;
};

/// Starts, lists and cancels one pool's jobs in the fake engine.
class FakeLauncher : public Launcher {
public:
  FakeLauncher(Engine& engine, std::string prefix) : engine_(engine), prefix_(std::move(prefix)) {}

  void start(const LaunchOrder& order, const std::stop_token& /*stop*/) override {
    const std::scoped_lock lock(engine_.mutex);
    engine_.orders.push_back(order);
    engine_.jobs[order.name] = {.name = order.name, .reason = "Resources"};
    engine_.max_concurrent_jobs = std::max(engine_.max_concurrent_jobs, engine_.jobs.size());
    if (!engine_.start_error.empty()) {
      throw std::runtime_error(engine_.start_error);
    }
  }

  std::vector<LaunchStatus> list(const std::stop_token& /*stop*/) override {
    const std::scoped_lock lock(engine_.mutex);
    std::vector<LaunchStatus> statuses;
    for (const auto& [name, job] : engine_.jobs) {
      if (name.starts_with(prefix_)) {
        statuses.push_back(job);
      }
    }
    return statuses;
  }

  void cancel(const std::string& name, const std::stop_token& /*stop*/) override {
    const std::scoped_lock lock(engine_.mutex);
    if (!engine_.is_slow_to_cancel) {
      engine_.jobs.erase(name);
    }
  }

private:
  Engine& engine_;
  std::string prefix_;
};

Config config_of(const std::string& text) {
  const Folder folder;
  folder.write("config", text);
  return load_config(folder / "config");
}

/// Provides a farm with a build pool and a GPU pool, which both launch on the fake engine.
class LaunchTest : public testing::Test {
protected:
  LaunchTest() {
    log::set_level(log::Level::error);
    restart();
    store->tokens.create(Role::admin, "", now);
  }

  void restart() {
    launch_manager.reset();
    farm.reset();
    store.reset();
    store = std::make_unique<Store>(data.path());
    farm = std::make_unique<Farm>(
        *store, Policy{.lease = 24h}, [this] { return now; }, Strings(), [](RunId /*run*/, Time /*now*/) {},
        config.projects);
    launch_manager = std::make_unique<LaunchManager>(
        *farm, *store, config.launched, [this](const LaunchConfig& /*pool*/, const std::string& prefix) {
          return std::make_unique<FakeLauncher>(engine, prefix);
        });
  }

  /// Advances the clock one second at a time. At each step, runs the launch manager and waits for its calls
  /// to the fake engine to finish.
  void advance(Duration time = 4s) {
    for (const Time end = now + time; now < end; now += 1s) {
      launch_manager->step();
      launch_manager->await_rounds();
    }
  }

  RunId submit(const std::string& matrix) {
    return start_run(FarmHandle(*farm), {.jobs = plan_run(load_valid(matrix), {}), .token = 1});
  }

  /// Registers the worker of `engine.orders[launch]`, and lets it ask for a job once. Returns the server's
  /// response.
  Orders join(std::size_t launch, const WorkerInfo& info = worker_with({"12.4"}),
              const std::string& session = "w") {
    const LaunchOrder& order = engine.orders.at(launch);
    engine.jobs.at(order.name).phase = Phase::running;
    const WorkerId id = order.name + session;
    farm->register_worker(
        id, launch_manager->admit(store->tokens.authenticate(order.token).value().id, id, info));
    farm->open_claim(id, {.accept = 1});
    farm->close_claim(id);
    return farm->orders_for(id, {.accept = 1});
  }

  /// Reports a passed attempt, and makes the launch's worker exit.
  void finish(std::size_t launch, AttemptId attempt) {
    farm->finish(store->attempts.find(attempt).value(),
                 {Status{.state = JobState::passed}, AttemptFacts{.exit_code = 0}});
    farm->unregister_worker(engine.orders.at(launch).name + "w", "it left");
    engine.jobs.erase(engine.orders.at(launch).name);
  }

  Config config = config_of(R"(pools:
  - {name: cpu, builds: true, launch: {max: 2, poll: 1s, slurm: {}}}
  - {name: h100, gpu: sm_90, launch: {max: 1, poll: 1s, slurm: {}}})");
  Engine engine;
  Folder data;
  Time now{1000h};
  std::unique_ptr<Store> store;
  std::unique_ptr<Farm> farm;
  std::unique_ptr<LaunchManager> launch_manager;
};

const char* const three_builds = "cuda: 12.4\nvars: {n: [1, 2, 3]}";

TEST_F(LaunchTest, ScalesWithTheQueueUpToMaxAndDownToZero) {
  advance();
  EXPECT_THAT(engine.orders, IsEmpty());
  submit(three_builds);
  advance();
  ASSERT_THAT(engine.orders, SizeIs(2));
  EXPECT_EQ(farm->view_job(1).detail, "pool cpu: Slurm says: Resources");
  EXPECT_THAT(engine.orders[0].arguments, Not(Contains(HasSubstr(engine.orders[0].token))));
  ASSERT_THAT(join(0).start, SizeIs(1));
  ASSERT_THAT(join(1).start, SizeIs(1));
  advance();
  EXPECT_EQ(farm->view_job(3).detail,
            "pool cpu: no more workers can start, because the pool is at its 'max' of 2");
  finish(0, 1);
  advance();
  ASSERT_THAT(engine.orders, SizeIs(3));
  join(2);
  finish(1, 2);
  finish(2, 3);
  advance();
  EXPECT_EQ(view_run(FarmHandle(*farm), 1).verdict, Verdict::passed);
  EXPECT_EQ(engine.max_concurrent_jobs, 2U);
  EXPECT_THAT(store->launches.all(), IsEmpty());
  EXPECT_THAT(store->tokens.list(), SizeIs(1));
}

TEST_F(LaunchTest, LaunchesNoMoreThanAProjectMayUse) {
  config = config_of(
      "pools: [{name: h100, gpu: sm_90, launch: {max: 9, poll: 1s, slurm: {}}}]\nprojects: [{name: '*', "
      "max_gpus: 2}]");
  restart();
  submit("cuda: none\nbuild: none\ntest: {run: t, pools: [hopper], vars: {n: [1, 2, 3, 4]}}");
  advance();
  ASSERT_THAT(engine.orders, SizeIs(2));
  WorkerInfo worker = worker_with({}, {gpu("a", "9.0")});
  worker.features = {feature::pipelines};
  ASSERT_THAT(join(0, worker).start, SizeIs(1));
  advance();
  EXPECT_THAT(engine.orders, SizeIs(2));
  finish(0, 1);
  advance();
  EXPECT_THAT(engine.orders, SizeIs(3));
}

TEST_F(LaunchTest, TokenAdmitsOneWorkerWithOnlyItsPoolsResources) {
  submit("cuda: 12.4\npools: [hopper, ampere]\ntest: {run: t}");
  advance();
  EXPECT_EQ(farm->view_job(2).reason, "build");
  EXPECT_EQ(farm->view_job(3).reason, "no_worker");
  join(0);
  finish(0, 1);
  advance();
  submit("cuda: 12.4");
  const WorkerInfo greedy = worker_with({"12.4"}, {gpu("a", "8.0"), gpu("h", "9.0")}, 4);
  EXPECT_EQ(join(1, greedy).start.at(0).spec.cell.pool, "hopper");
  farm->open_claim(engine.orders[1].name + "w", {.running = {2}, .accept = 9});
  EXPECT_EQ(farm->scheduler().last_attempt(), 2);
  EXPECT_THAT(input_error_of([&] { join(1, greedy, "second"); }), HasSubstr("has already been used"));
}

TEST_F(LaunchTest, WithdrawnLaunchesCountTowardMaxUntilTheyAreGone) {
  submit(three_builds);
  advance();
  engine.is_slow_to_cancel = true;
  cancel_run(FarmHandle(*farm), 1);
  advance();
  EXPECT_FALSE(store->tokens.authenticate(engine.orders.at(0).token));
  submit(three_builds);
  advance();
  EXPECT_THAT(engine.orders, SizeIs(2));
  engine.jobs.clear();
  advance();
  EXPECT_THAT(engine.orders, SizeIs(4));
}

TEST_F(LaunchTest, RestartAdoptsStartedLaunchesAndCancelsTheRest) {
  submit(three_builds);
  advance();
  join(0);
  LaunchRecord unconfirmed = store->launches.all().at(1);
  unconfirmed.state = LaunchState::recorded;
  store->launches.save(unconfirmed);
  const std::string stray = unconfirmed.name + "0";
  engine.jobs[stray] = {.name = stray};
  engine.jobs["gpumatrix-cpu-of-another-farm"] = {.name = "gpumatrix-cpu-of-another-farm"};
  restart();
  advance(8s);
  ASSERT_THAT(engine.orders, SizeIs(3));
  EXPECT_THAT(engine.jobs,
              UnorderedElementsAre(testing::Key(engine.orders[0].name), testing::Key(engine.orders[2].name),
                                   testing::Key("gpumatrix-cpu-of-another-farm")));
  EXPECT_EQ(farm->view_job(1).state, JobState::running);
}

TEST_F(LaunchTest, PreemptedJobIsRetriedBeforeItsLeaseExpires) {
  submit("cuda: 12.4");
  advance();
  join(0);
  engine.jobs.begin()->second = {.name = engine.orders[0].name, .phase = Phase::ended, .reason = "PREEMPTED"};
  advance();
  EXPECT_EQ(store->attempts.find(1)->view.detail, "Slurm says: PREEMPTED");
  EXPECT_EQ(join(1).start.at(0).job, 1);
}

TEST_F(LaunchTest, RejectedLaunchesBackOffAreCleanedUpAndAreReportedOnTheJob) {
  engine.start_error = "invalid partition";
  submit(three_builds);
  advance(20min);
  EXPECT_EQ(engine.orders.size(), 8U);
  EXPECT_THAT(engine.jobs, IsEmpty());
  EXPECT_THAT(launch_manager->views().at(0).note, HasSubstr("Slurm rejected the launch: invalid partition"));
  now += 1h;
  farm->tick();
  EXPECT_EQ(farm->view_job(1).state, JobState::not_run);
  EXPECT_THAT(farm->view_job(1).detail, HasSubstr("invalid partition"));
}

TEST_F(LaunchTest, PoolBacksOffOnlyFromJobsThatItsWorkerCannotRun) {
  submit("cuda: 11.8");
  advance();
  EXPECT_THAT(join(0).start, IsEmpty());
  advance(3s);
  EXPECT_THAT(engine.jobs, IsEmpty());
  EXPECT_THAT(farm->view_job(1).detail, HasSubstr("could not run this job: no worker has CUDA 11.8"));
  std::size_t joined = 1;
  while (now < Time(1000h) + 20min) {
    if (engine.orders.size() > joined) {
      join(joined);
      ++joined;
    }
    advance(1s);
  }
  EXPECT_EQ(engine.orders.size(), 8U);
  submit("cuda: 12.4");
  advance();
  EXPECT_EQ(join(8).start.at(0).job, 2);
}

TEST_F(LaunchTest, LaunchIsCancelledIfItsWorkerNeverRegisters) {
  submit("cuda: 12.4");
  advance();
  engine.jobs.begin()->second.phase = Phase::running;
  advance(10min + 4s);
  EXPECT_THAT(engine.jobs, IsEmpty());
  EXPECT_THAT(farm->view_job(1).detail, HasSubstr("did not register within 10m"));
}

TEST(LaunchPlan, JobsWithTheFewestEligiblePoolsAreAssignedFirst) {
  const auto changes = [](const std::vector<Demand>& demands, const std::vector<Supply>& supplies) {
    return join(plan_launches(demands, supplies), " ", [](const LaunchPlan& plan) {
      return formatted("+{}-{}", plan.start.size(), plan.withdraw.size());
    });
  };
  const Resources any_size;
  const Resources large{.cpus = 16};
  EXPECT_EQ(changes({{.jobs = 3, .pools = {0, 1}}, {.jobs = 1, .pools = {0}}},
                    {{.headroom = 2}, {.spare = {any_size}, .headroom = 5}}),
            "+2-0 +1-0");
  EXPECT_EQ(changes({{.jobs = 1, .pools = {0}}},
                    {{.spare = {any_size, any_size, any_size}, .headroom = 1}, {.spare = {any_size}}}),
            "+0-2 +0-1");
  EXPECT_EQ(
      changes({{.jobs = 2, .pools = {0}, .size = large}}, {{.spare = {any_size, large}, .headroom = 5}}),
      "+1-1");
}

TEST_F(LaunchTest, ALaunchHasTheSizeOfItsJobAndTheLabelsOfItsPool) {
  config = config_of(R"(pools:
  - {name: plain, builds: true, launch: {max: 2, poll: 1s, slurm: {}}}
  - {name: big, builds: true, launch: {max: 2, poll: 1s, labels: [big-disk], worker_args: [--label, Fast], slurm: {}}})");
  restart();
  submit("cuda: 12.4\nlabels: [big-disk, fast]\nbuild: {run: make, cpus: 16, memory: 32G}");
  submit("cuda: 12.4\nlabels: [infiniband]");
  advance();
  ASSERT_THAT(engine.orders, SizeIs(1));
  EXPECT_THAT(engine.orders.at(0).name, HasSubstr("-big-"));
  EXPECT_EQ(engine.orders.at(0).size, (Resources{.cpus = 16, .memory_bytes = 32'000'000'000}));
  EXPECT_EQ(join(0).start.at(0).job, 1);
  EXPECT_THAT(farm->view_job(2).detail, HasSubstr("the label 'infiniband'"));
}

TEST_F(LaunchTest, ARejectedSizeDoesNotDelayOtherJobs) {
  engine.start_error = "CPU count per node can not be satisfied";
  submit("cuda: 12.4\nbuild: {run: make, cpus: 1000}");
  advance(3s);
  EXPECT_THAT(farm->view_job(1).detail, HasSubstr("CPU count per node"));
  engine.start_error.clear();
  submit("cuda: 12.4");
  advance(1s);
  ASSERT_THAT(engine.orders, SizeIs(2));
  EXPECT_TRUE(engine.orders.at(1).size.is_empty());
}

TEST(LaunchSizes, SlurmAndKubernetesAskForTheCpusAndMemoryOfTheJob) {
  const Config config = config_of(R"(pools:
  - {name: a, builds: true, launch: {max: 1, slurm: {cpus: 2, args: [--mem-per-cpu=1G]}}}
  - {name: b, gpu: any, launch: {max: 1, kubernetes: {image: worker}}})");
  const Resources size{.cpus = 16, .memory_bytes = 32'000'000'000};
  const auto& slurm = std::get<SlurmConfig>(config.launched.at(0).engine);
  EXPECT_THAT(sbatch_options(slurm, {}), ElementsAre("--cpus-per-task=2", "--mem-per-cpu=1G"));
  EXPECT_THAT(sbatch_options(slurm, size),
              ElementsAre("--cpus-per-task=2", "--cpus-per-task=16", "--mem=30518M"));
  const Json job = kubernetes::job_manifest(config.launched.at(1), "pool", {.name = "launch", .size = size});
  EXPECT_EQ(job.at("spec").at("template").at("spec").at("containers").at(0).at("resources"),
            Json::parse(
                R"({"limits": {"nvidia.com/gpu": 1}, "requests": {"cpu": "16", "memory": "32000000000"}})"));
}

TEST(LaunchConfigs, ReportsInvalidSettingsAndTranslatesValidOnes) {
  const auto error_of = [](const std::string& pool) {
    return input_error_of([&] { config_of("pools: [" + pool + "]"); });
  };
  EXPECT_THAT(error_of("{name: a, builds: true}"), HasSubstr("needs 'name', 'launch'"));
  EXPECT_THAT(error_of("{name: a, gpu: sm_90, launch: {slurm: {}}}"), HasSubstr("needs 'max'"));
  EXPECT_THAT(error_of("{name: a, builds: true, launch: {max: 1, slurm: {partiton: b}}}"),
              HasSubstr("did you mean 'partition'"));
  EXPECT_THAT(error_of("{name: a, builds: true, launch: {max: 1, kubernetes: {}}}"), HasSubstr("no 'image'"));
  const Config config =
      config_of("pools: [{name: big, gpu: sm_90, count: 2, launch: {max: 1, slurm: {time: 1h30m}}}]");
  EXPECT_THAT(std::get<SlurmConfig>(config.launched.at(0).engine).arguments,
              ElementsAre("--time=90", "--gres=gpu:2"));
  EXPECT_EQ(config.pools.at(0).name, "big");
}

TEST(KubernetesJobs, TemplateIsMergedByNameAndCannotEnableRestarts) {
  const Config config = config_of(R"(
pools:
  - name: h100
    gpu: sm_90
    platform: sbsa
    launch:
      max: 1
      kubernetes:
        image: worker
        template:
          spec:
            restartPolicy: OnFailure
            containers: [{name: worker, env: [{name: A, value: "1"}], resources: {limits: {cpu: 2}}}])");
  const Json job =
      kubernetes::job_manifest(config.launched.at(0), "pool", {.name = "launch", .token = "gmx_secret"});
  const Json& pod = job.at("spec").at("template").at("spec");
  EXPECT_THAT(job.dump(), Not(HasSubstr("gmx_secret")));
  EXPECT_EQ(pod.at("restartPolicy"), "Never");
  EXPECT_EQ(pod.at("nodeSelector").at("kubernetes.io/arch"), "arm64");
  EXPECT_EQ(pod.at("nodeSelector").at("nvidia.com/gpu.compute.major"), "9");
  EXPECT_EQ(pod.at("volumes").at(1).at("emptyDir").at("medium"), "Memory");
  ASSERT_THAT(pod.at("containers"), SizeIs(1));
  EXPECT_EQ(pod.at("containers").at(0).at("volumeMounts").at(1).at("mountPath"), "/dev/shm");
  EXPECT_EQ(pod.at("containers").at(0).at("env").at(1).at("value"), "1");
  EXPECT_EQ(pod.at("containers").at(0).at("resources").at("limits"),
            Json::parse(R"({"cpu": 2, "nvidia.com/gpu": 1})"));
}

}  // namespace
}  // namespace gpumatrix::test

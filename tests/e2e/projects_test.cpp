// Tests the settings of projects, untrusted runs, and usage reports.

#include <csignal>

#include "core/text/format.hpp"
#include "tests/support/farm.hpp"

namespace gpumatrix::test {
namespace {

class ProjectsTest : public FarmTest {
protected:
  void configure(const std::string& projects, const Strings& flags = {}) {
    shared.write("config.yaml", "projects: " + projects);
    start_server(Strings{"--config", shared / "config.yaml"} + flags);
  }

  Outcome submit(const std::string& name, const std::string& keys, const Strings& flags = {"--wait"}) {
    project.write("gpumatrix.yaml", formatted("project: {}\ncuda: none\nenv: {{SHARED: {}}}\n{}\n", name,
                                              shared.path().string(), keys));
    return client(Strings{"submit"} + flags);
  }

  [[nodiscard]] net::ClientResponse visit(const std::string& target) const {
    return net::HttpClient(net::parse_address(address))
        .send({.method = "GET", .target = target.starts_with('/') ? target : "/api/v1/" + target});
  }

  [[nodiscard]] std::string create_token(const Json& request) const {
    return Json::parse(call("POST", "tokens", request.dump()).body).at("secret");
  }

  static constexpr const char* build = "build: {run: 'true'}";
};

TEST_F(ProjectsTest, VisibilityOverridesTheServersFlags) {
  configure("[{name: open, visibility: public}]");
  ASSERT_EQ(submit("closed", build, {}).code, 0);
  EXPECT_EQ(visit("runs").status, 401);
  EXPECT_EQ(visit("projects/open/badge.svg").status, 200);
  ASSERT_EQ(submit("open", build, {}).code, 0);
  EXPECT_EQ(visit("runs/2").status, 200);
  EXPECT_EQ(visit("workers").status, 403);
  const auto expect_closed_is_hidden = [&] {
    for (const char* target : {"runs/1", "jobs/1/log", "projects/closed/badge.svg"}) {
      EXPECT_EQ(visit(target).status, 404) << target;
    }
    EXPECT_THAT(visit("runs").body + visit("projects").body,
                testing::AllOf(HasSubstr("open"), Not(HasSubstr("closed"))));
    EXPECT_EQ(visit("/metrics").status, 403);
  };
  expect_closed_is_hidden();

  configure("[{name: closed, visibility: private}]", {"--public-read", "--public-badges"});
  expect_closed_is_hidden();
  EXPECT_EQ(visit("workers").status, 200);
}

TEST_F(ProjectsTest, ARunStaysWithinItsProjectsSettingsAndItsUseIsCounted) {
  configure("[{name: blur, max_priority: 5, pools: [ada], max_gpus: 1}]");
  start_worker({}, with_gpus("NVIDIA H100/90/85;NVIDIA L4/89/24;NVIDIA L4/89/24"));
  EXPECT_THAT(submit("blur", build, {"--priority", "100"}).err,
              HasSubstr("the highest for the project blur is 5"));
  ASSERT_EQ(submit("blur",
                   "build: none\ntest: {pools: [any], shards: 2, run: 'until test -e $SHARED/go; do sleep "
                   "0.05; done'}",
                   {})
                .code,
            0);
  ASSERT_TRUE(wait_for_job_states({"any running", "any queued busy"}));
  EXPECT_THAT(client({"status", "1"}).out, HasSubstr("may use only 1 GPU at once"));
  EXPECT_THAT(client({"projects"}).out, testing::ContainsRegex("blur +private +1 of 1 +5 +ada +any"));
  shared.write("go", "");
  const Json run = client({"status", "1", "--wait", "--json"}).json();
  for (const Json& job : run.at("jobs")) {
    EXPECT_EQ(job.at("attempt").at("gpus").at(0).at("model"), "NVIDIA L4");
  }

  const Json usage = client({"usage", "--json"}).json().at("items");
  ASSERT_THAT(usage, SizeIs(1));
  EXPECT_EQ(usage.at(0).at("attempts"), 2);
  EXPECT_GT(usage.at(0).at("gpu_time"), 0);
  EXPECT_GT(usage.at(0).at("queue_time"), 0);
  EXPECT_THAT(client({"usage", "--by", "day,pool"}).out, testing::ContainsRegex("20[-0-9]+ +any +0.00 +2"));
  EXPECT_THAT(call("GET", "/metrics").body,
              HasSubstr(R"(gpumatrix_attempts_total{project="blur",pool="any"} 2)"));
  EXPECT_THAT(client({"usage", "--from", "2026-02-30"}).err, HasSubstr("must be a date"));
  EXPECT_THAT(client({"usage", "--by", "projects"}).err, HasSubstr("cannot be grouped by 'projects'"));
}

TEST_F(ProjectsTest, ASubmoduleMustBeInTheProjectsRepositories) {
  const Environment local_submodules{{"GIT_CONFIG_COUNT", "1"},
                                     {"GIT_CONFIG_KEY_0", "protocol.file.allow"},
                                     {"GIT_CONFIG_VALUE_0", "always"}};
  const char* script = R"(for name in theirs ours-lib ours-app; do
  git init -q $name && cd $name && echo $name >name.txt
  test -z "$last" || git submodule -q add ../$last sub
  git add . && git -c user.name=test -c user.email=test@example.com commit -qm all && cd .. && last=$name
done)";
  ASSERT_EQ(run_command({"sh", "-ec", script}, shared.path(), local_submodules).code, 0);
  configure(
      formatted("[{{name: narrow, repositories: ['{0}/ours-*']}}, {{name: wide, repositories: ['{0}/*']}}]",
                shared.path().string()),
      {"--attempts", "1"});
  start_worker({}, local_submodules);
  const Strings from_git{"--wait", "gpumatrix.yaml", "--git", shared / "ours-app"};
  const char* keys = "build: {run: grep theirs sub/sub/name.txt}";
  EXPECT_EQ(submit("wide", keys, from_git).code, 0);
  EXPECT_THAT(submit("narrow", keys, from_git).out,
              HasSubstr("theirs is not among the project's 'repositories'"));
}

TEST_F(ProjectsTest, ASecretGoesOnlyToItsProjects) {
  start_worker({"--secret", "KEY", "--secret-project", "KEY=blur"}, {{"KEY", "hunter2"}});
  const char* keys = "secrets: [KEY]\nbuild: {run: test $KEY = hunter2}";
  EXPECT_EQ(submit("blur", keys).code, 0);
  ASSERT_EQ(submit("rival", keys, {}).code, 0);
  EXPECT_THAT(client({"status", "2"}).out, HasSubstr("has the secrets KEY for the project rival"));
  const std::string seen = call("GET", "workers", "", create_token({{"projects", {"rival"}}})).body;
  EXPECT_THAT(seen, Not(testing::AnyOf(HasSubstr("KEY"), HasSubstr("blur"))));
  EXPECT_THAT(gpumatrix({"doctor", "--secret-project", "KY=blur"}).err, HasSubstr("no --secret does"));
}

/// A farm with a worker that has a GPU and a secret, and isolates its jobs.
class UntrustedTest : public ProjectsTest {
protected:
  void SetUp() override {
    Environment environment = with_gpus(one_hopper);
    environment["KEY"] = "hunter2";
    start_worker({"--secret", "KEY"}, environment);
    if (get("workers").at("items").at(0).at("isolation").empty()) {
      GTEST_SKIP() << "bubblewrap does not work on this machine";
    }
  }

  /// Returns a matrix that passes without caveats, and whose test reports one case with this name.
  static std::string passing(const std::string& name) {
    return formatted(R"({}
test:
  pools: [hopper]
  launches: false
  junit: out.xml
  run: echo '<testsuite><testcase name="{}"/></testsuite>' >out.xml)",
                     build, name);
  }

  Strings untrusted{"--wait", "--untrusted", "--branch", "main"};
  Strings trusted{"--wait", "--branch", "main"};
};

TEST_F(UntrustedTest, ARunGetsNoSecretAndCannotWriteSharedFolders) {
  const Outcome outcome =
      submit("blur",
             "secrets: [KEY]\nbuild: {run: 'test -z \"$KEY\" && test -d $SHARED && ! touch $SHARED/planted'}",
             untrusted);
  EXPECT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("its jobs do not get KEY"));
  EXPECT_THAT(outcome.out, HasSubstr("passed (untrusted"));
  EXPECT_THAT(submit("blur", build, {"--untrusted", "--git", "/srv/git/private", "gpumatrix.yaml"}).err,
              HasSubstr("cannot use a git URL"));
}

TEST_F(UntrustedTest, ARunWaitsForAWorkerThatIsolatesIt) {
  start_worker({"--no-sandbox", "--label", "bare"});
  ASSERT_EQ(submit("blur", formatted("labels: [bare]\n{}", build), {"--untrusted"}).code, 0);
  workers.front()->signal(SIGINT);
  EXPECT_TRUE(eventually(
      [&] { return client({"status", "1"}).out.contains("no suitable worker isolates its jobs"); }));
}

TEST_F(UntrustedTest, ARunLeavesNothingThatATrustedRunUses) {
  const auto is_reused = [&](int run) {
    return !run_json(run).at("jobs").at(0).at("attempt").at("reused_from").is_null();
  };
  ASSERT_EQ(submit("blur", passing("planted"), untrusted).code, 0);
  EXPECT_FALSE(run_json(1).at("ready"));
  EXPECT_EQ(call("POST", "runs/1/release").status, 409);
  EXPECT_THAT(call("GET", "projects/blur/badge.svg").body, HasSubstr("no runs"));
  EXPECT_THAT(call("GET", "jobs/2/tests").body, HasSubstr("planted"));
  EXPECT_THAT(get("tests").at("items"), IsEmpty());

  ASSERT_EQ(submit("blur", passing("planted"), trusted).code, 0);
  EXPECT_TRUE(run_json(2).at("ready"));
  EXPECT_FALSE(is_reused(2));
  EXPECT_TRUE(get("runs/2/changes").at("base").is_null());

  // It can read the cache and have a base run, but cannot remove a build from the cache.
  ASSERT_EQ(submit("blur", passing("planted"), untrusted + Strings{"--no-cache"}).code, 0);
  ASSERT_EQ(submit("blur", passing("planted"), untrusted).code, 0);
  EXPECT_TRUE(is_reused(4));
  EXPECT_EQ(get("runs/4/changes").at("base").at("id"), 2);
}

TEST_F(UntrustedTest, AnUntrustedTokenChangesOnlyUntrustedRuns) {
  const std::string token = create_token({{"role", "submit"}, {"untrusted", true}});
  shared.write("token", token);
  const std::string waiting = formatted("labels: [absent]\npriority: 50\nsupersede: true\n{}", build);
  ASSERT_EQ(submit("blur", waiting, {"--branch", "main"}).code, 0);
  ASSERT_EQ(submit("blur", waiting, {"--branch", "main", "--token-file", shared / "token"}).code, 0);
  EXPECT_TRUE(run_json(2).at("untrusted"));
  EXPECT_EQ(run_json(2).at("priority"), 0);
  for (const char* target : {"runs/1/cancel", "runs/1/retry", "runs/1/jobs/1/retry", "runs/2/release"}) {
    EXPECT_EQ(call("POST", target, "", token).status, 403) << target;
  }
  EXPECT_EQ(call("PUT", "matrices/nightly", project.read("gpumatrix.yaml"), token).status, 403);
  EXPECT_EQ(call("POST", "runs/2/cancel", "", token).status, 200);
  EXPECT_TRUE(run_json(1).at("verdict").is_null());
}

}  // namespace
}  // namespace gpumatrix::test

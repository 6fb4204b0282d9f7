// Tests the integration with CI systems (their variables, reports and the badge), `doctor` and shell
// completion.

#include "cli/support/ci.hpp"

#include <unistd.h>

#include <csignal>

#include "core/text/format.hpp"
#include "tests/support/farm.hpp"

namespace gpumatrix::test {
namespace {

using cli::CiJob;
using CiTest = FarmTest;

/// Returns "REPOSITORY BRANCH COMMIT" for the CI job that `environment` describes.
std::string describe_origin(const Environment& environment) {
  const CiJob job = CiJob::from(environment);
  return formatted("{} {} {}", job.repository, job.branch, job.commit);
}

/// Returns the "BRANCH COMMIT" that a run of `checkout` applies to in that CI job.
std::string describe_origin(const Environment& environment, const cli::Checkout& checkout) {
  const cli::Origin origin = CiJob::from(environment).resolve_origin(checkout);
  return origin.branch + " " + origin.commit;
}

/// Returns the variables of a GitHub Actions job on acme/blur's main branch. `overrides` take precedence.
Environment github_environment(const Environment& overrides) {
  Environment environment = overrides;
  environment.insert({{"GITHUB_ACTIONS", "true"},
                      {"GITHUB_SERVER_URL", "https://github.com"},
                      {"GITHUB_REPOSITORY", "acme/blur"},
                      {"GITHUB_REF_NAME", "main"},
                      {"GITHUB_SHA", std::string(40, 'a')}});
  return environment;
}

TEST(CiJobs, RepositoryBranchAndCommitAreReadFromEachCiSystem) {
  EXPECT_EQ(describe_origin(github_environment({{"GITHUB_SHA", "c1"}})), "github.com/acme/blur main c1");
  Environment gitlab{{"GITLAB_CI", "true"},
                     {"CI_SERVER_HOST", "git.example"},
                     {"CI_PROJECT_PATH", "a/b/c"},
                     {"CI_COMMIT_SHA", "c2"},
                     {"CI_COMMIT_REF_NAME", "v1"}};
  EXPECT_EQ(describe_origin(gitlab), "git.example/a/b/c v1 c2");
  gitlab.insert(
      {{"CI_MERGE_REQUEST_SOURCE_PROJECT_PATH", "fork/c"}, {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "main"}});
  EXPECT_EQ(describe_origin(gitlab), "git.example/a/b/c fork/c:main c2");
  EXPECT_EQ(describe_origin({{"JENKINS_URL", "x"},
                             {"GIT_URL", "ssh://git@Git.example:22/a/.b.git"},
                             {"GIT_BRANCH", "origin/fix/x"},
                             {"GIT_COMMIT", "c3"}}),
            "git.example/a/.b fix/x c3");
  EXPECT_EQ(describe_origin({{"GIT_COMMIT", "c3"}, {"GITHUB_SHA", "c1"}}), "  ");
}

TEST(CiJobs, PullRequestTargetIsReadFromEachCiSystem) {
  EXPECT_EQ(CiJob::from(github_environment({})).target_branch, "");
  EXPECT_EQ(CiJob::from(github_environment({{"GITHUB_BASE_REF", "a"}})).target_branch, "a");
  EXPECT_EQ(CiJob::from({{"GITLAB_CI", "true"}, {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "b"}}).target_branch,
            "b");
  EXPECT_EQ(CiJob::from({{"JENKINS_URL", "x"}, {"CHANGE_TARGET", "c"}}).target_branch, "c");
}

TEST(CiJobs, ResultAppliesToThePullRequestsHeadOnlyIfThatWasTested) {
  const Folder folder;
  folder.write("event", R"({"pull_request": {"base": {"repo": {"full_name": "acme/blur"}},
                            "head": {"sha": "head", "label": "fork:main", "repo": {"full_name": "fork/blur"}}}})");
  Environment request = github_environment({{"GITHUB_EVENT_NAME", "pull_request"},
                                            {"GITHUB_EVENT_PATH", folder / "event"},
                                            {"GITHUB_HEAD_REF", "main"},
                                            {"GITHUB_SHA", "merge"}});
  EXPECT_EQ(describe_origin(request), "github.com/acme/blur fork:main head");
  EXPECT_EQ(describe_origin(request, {.head = "merge"}), "fork:main head");
  EXPECT_EQ(describe_origin(request, {.head = "another"}), "fork:main another");
}

TEST(CiJobs, ForksChangeIsNotAttributedToTheDefaultBranch) {
  const Folder folder;
  const auto job = [&](const std::string& name, const std::string& event) {
    folder.write("event", event);
    return github_environment(
        {{"GITHUB_EVENT_NAME", name}, {"GITHUB_EVENT_PATH", folder / "event"}, {"GITHUB_SHA", "base"}});
  };
  const std::vector<std::array<std::string, 3>> triggers{
      {"pull_request_target", R"({"pull_request": {"base": {"repo": {"full_name": "acme/blur"}},
           "head": {"sha": "head", "label": "fork:main", "repo": {"full_name": "fork/blur"}}}})",
       "fork:main"},
      {"workflow_run", R"({"workflow_run": {"head_branch": "main", "head_sha": "head",
           "head_repository": {"full_name": "fork/blur"}}})",
       "fork:main"},
      {"workflow_run", R"({"workflow_run": {"head_branch": "fix", "head_sha": "head",
           "head_repository": {"full_name": "acme/blur"}}})",
       "fix"},
      {"issue_comment", R"({"issue": {"number": 7, "pull_request": {}}})", "pull/7"}};
  for (const auto& [name, event, branch] : triggers) {
    const Environment environment = job(name, event);
    EXPECT_EQ(describe_origin(environment, {.head = "head", .branch = "main"}), branch + " head") << name;
    EXPECT_EQ(describe_origin(environment, {.head = "base", .has_changes = true}), branch + " ") << name;
    EXPECT_EQ(describe_origin(environment, {}), branch + " ") << name;
    EXPECT_EQ(describe_origin(environment, {.head = "base"}), "main base") << name;
    EXPECT_EQ(CiJob::from(environment).fork_branch(), branch) << name;
  }
  EXPECT_EQ(
      describe_origin(job("workflow_run", R"({"workflow_run": {"head_branch": "main", "head_sha": "base",
                                              "head_repository": {"full_name": "acme/blur"}}})"),
                      {}),
      "main base");
  EXPECT_EQ(describe_origin(job("workflow_dispatch", ""), {.head = "head"}), "unverified:main head");
  EXPECT_EQ(describe_origin(job("workflow_dispatch", ""),
                            {.head = "head", .branch = "main", .repository = "github.com/fork/blur"}),
            "unverified:main head");
  const Environment chained =
      job("workflow_run", R"({"workflow_run": {"head_branch": "main", "head_sha": "older",
                                                      "head_repository": {"full_name": "acme/blur"}}})");
  EXPECT_EQ(describe_origin(chained, {.head = "older"}), "main older");
  EXPECT_EQ(describe_origin(chained, {.head = "head"}), "unverified:main head");
  EXPECT_EQ(describe_origin(job("schedule", ""), {.head = "newer", .branch = "main"}), "main newer");
}

TEST_F(CiTest, RunInGitHubActionsReportsOriginSummaryAnnotationsAndTestCases) {
  project.write("ci/gpumatrix.yaml", formatted(R"(project: blur
pools: [hopper]
build: {{run: nvcc --version}}
test:
  junit: out.xml
  run: |
    echo '<testsuite name="a.b"><testcase name="same"/><testcase name="same"><failure message="1 &lt; 2"/></testcase></testsuite>' >out.xml
    echo '``` | <img>'; exit 1
matrix:
  - cuda: {})",
                                               test_release()));
  start_worker({}, with_gpus(one_hopper));
  shared.write("summary", "earlier\n");
  Environment environment = github_environment(client_environment());
  environment.insert({{"GITHUB_WORKSPACE", project.path()}, {"GITHUB_STEP_SUMMARY", shared / "summary"}});
  const Outcome run = gpumatrix(
      {"submit", "--wait", "--json", "--junit", shared / "junit", "--annotations", shared / "quality"},
      project / "ci", environment);

  EXPECT_EQ(run.code, 1);
  EXPECT_EQ(run.json().at("repository"), "github.com/acme/blur");
  EXPECT_EQ(run.json().at("branch"), "main");
  EXPECT_EQ(run.json().at("source").at("commit"), std::string(40, 'a'));
  EXPECT_THAT(run.err,
              HasSubstr("\n::error file=ci/gpumatrix.yaml,line=10,title=gpumatrix " + test_release()));
  EXPECT_EQ(Json::parse(shared.read("quality")).back().at("location"),
            Json::parse(R"({"path": "ci/gpumatrix.yaml", "lines": {"begin": 10}})"));
  EXPECT_THAT(shared.read("summary"), AllOf(testing::StartsWith("earlier\n### ❌ blur: failed\n"),
                                            HasSubstr("| entry | build | hopper |\n|---|---|---|\n"),
                                            HasSubstr("| ✅ passed, not audited | ❌ failed sm\\_90 |\n"),
                                            HasSubstr("\n    ``` | <img>\n")));
  EXPECT_THAT(shared.read("junit"), AllOf(HasSubstr(R"(name="blur" tests="2" failures="1")"),
                                          HasSubstr(R"(test on hopper.a_b" name="same" )"),
                                          HasSubstr(R"-(name="same (2)")-"), HasSubstr("1 &lt; 2")));
  EXPECT_EQ(shared.read("junit"), call("GET", "runs/1/junit.xml").body);
}

TEST_F(CiTest, UncommittedChangesAreNotAttributedToACommit) {
  write_matrix("build: {run: 'true'}");
  commit_project();
  const Strings submit{"submit", "--json", "--repository", "github.com/acme/blur"};
  EXPECT_EQ(client(submit).json().at("source").at("commit"),
            trim(run_command({"git", "rev-parse", "HEAD"}, project.path()).out));
  project.write("fix.cu", "");
  EXPECT_THAT(client(submit).err, HasSubstr("not committed"));
  run_command({"git", "config", "status.showUntrackedFiles", "no"}, project.path());
  EXPECT_THAT(client(submit).err, HasSubstr("not committed"));
}

TEST_F(CiTest, UncommittedChangesDoNotSetTheBadge) {
  write_matrix("project: blur\nbuild: {run: test -e fix.cu}");
  commit_project();
  start_worker();
  EXPECT_EQ(client({"submit", "--wait"}).code, 1);
  project.write("fix.cu", "");
  const Outcome edited = client({"submit", "--wait", "--json"});
  EXPECT_EQ(edited.code, 0);
  EXPECT_EQ(edited.json().at("dirty"), true);
  EXPECT_THAT(edited.err, HasSubstr("uncommitted changes"));
  const std::string badge = "projects/blur/badge.svg?branch=" + edited.json().at("branch").get<std::string>();
  EXPECT_THAT(call("GET", badge).body, HasSubstr("gpumatrix: failed"));
  commit_project();
  EXPECT_EQ(client({"submit", "--wait", "--json"}).json().at("matrix_path"), "gpumatrix.yaml");
  EXPECT_THAT(call("GET", badge).body, HasSubstr("gpumatrix: passed"));

  const auto is_dirty = [&](const Strings& flags) {
    return client(Strings{"submit", "--json"} + flags).json().at("dirty").get<bool>();
  };
  const Strings from_git{"--git", project.path(), "gpumatrix.yaml"};
  const Strings named_commit{"--commit", std::string(40, 'a')};
  project.write("download.zip", "");
  EXPECT_FALSE(is_dirty(from_git) || is_dirty(named_commit));
  write_matrix("project: blur\nbuild: {run: 'true'}");
  EXPECT_TRUE(is_dirty(from_git) && is_dirty(named_commit));
}

TEST_F(CiTest, CheckoutOwnedByAnotherUserIsRejectedOutsideCiAndUploadedInCi) {
  if (::geteuid() != 0) {
    GTEST_SKIP() << "only root can give a folder to another user";
  }
  write_matrix("build: {run: test -e tracked.cu}");
  project.write("tracked.cu", "");
  commit_project();
  project.write(".gitignore", "*.cu");
  run_command({"chown", "-R", "nobody", project.path()});
  start_worker();
  EXPECT_THAT(client({"submit", "--wait"}).err, HasSubstr("safe.directory"));
  const Outcome in_ci =
      gpumatrix({"submit", "--wait"}, project.path(), github_environment(client_environment()));
  EXPECT_EQ(in_ci.code, 0) << in_ci;
}

TEST_F(CiTest, RunThatCannotStartClearsTheOldJunitReport) {
  for (const Strings& command : {Strings{"run"}, Strings{"submit", "--wait"}}) {
    shared.write("junit", "<testsuite/>");
    EXPECT_EQ(client(command + Strings{"absent.yaml", "--junit", shared / "junit"}).code, 2);
    EXPECT_EQ(shared.read("junit"), "");
  }
}

TEST_F(CiTest, MatrixFileOfAGitRepositoryMayEndInYml) {
  write_matrix("project: own\nbuild: {run: 'true'}");
  fs::rename(project / "gpumatrix.yaml", project / "gpumatrix.yml");
  commit_project();
  const Outcome run =
      gpumatrix({"submit", "--json", "--git", project.path()}, shared.path(), client_environment());
  EXPECT_EQ(run.json().at("project"), "own");
}

TEST_F(CiTest, SummaryOfANarrowedPassHasAWarningSign) {
  write_matrix(one_cell);
  start_worker();
  EXPECT_EQ(client({"submit", "--wait", "--no-gpu", "--summary", shared / "summary"}).code, 0);
  EXPECT_THAT(shared.read("summary"), testing::StartsWith("### ⚠"));
}

TEST_F(CiTest, TwoSignalsInQuickSuccessionStillCancelTheRun) {
  write_matrix(one_cell);
  BackgroundProcess waiting({"submit", "--wait"}, project.path(), client_environment());
  ASSERT_TRUE(waiting.wait_for_output("to do"));
  // timeout(1) sends two signals like this: one to its child, and then one to its process group. Pause the
  // server, so that the second signal arrives before the cancellation has finished.
  server->signal(SIGSTOP);
  waiting.signal(SIGINT);
  waiting.signal(SIGTERM);
  EXPECT_TRUE(waiting.wait_for_output("cancelling run 1"));
  server->signal(SIGCONT);
  EXPECT_EQ(waiting.wait(), 3);
  EXPECT_EQ(run_json().at("verdict"), "cancelled");
}

TEST_F(CiTest, InvalidMatrixProducesAnnotations) {
  write_matrix("build: {run: 'true'}\narhcs: 9.0");
  for (const Strings& command :
       {Strings{"check"}, Strings{"submit", "--wait", "--annotations", shared / "quality"}}) {
    EXPECT_THAT(gpumatrix(command, project.path(), github_environment(client_environment())).err,
                HasSubstr("::error file=gpumatrix.yaml,line=4,title=gpumatrix::unknown key 'arhcs' in the "
                          "matrix file%0Afix: did you mean 'archs'?\n"));
  }
  EXPECT_EQ(Json::parse(shared.read("quality")).at(0).at("check_name"), "gpumatrix/unknown_key");
}

TEST_F(CiTest, BadgeIgnoresNarrowedRunsAndOtherBranches) {
  const auto badge = [&](const std::string& query = {}) {
    return call("GET", "projects/blur/badge.svg" + query, "", "");
  };
  EXPECT_EQ(badge().status, 401);
  start_server({"--public-badges"});
  EXPECT_EQ(call("GET", "runs", "", "").status, 401);
  EXPECT_THAT(badge().body, HasSubstr("gpumatrix: no runs"));
  start_worker();
  write_matrix("project: blur\nbuild: {run: 'false'}");
  EXPECT_EQ(client({"submit", "--wait", "--branch", "main"}).code, 1);
  write_matrix("project: blur\nbuild: {run: 'true'}");
  EXPECT_EQ(client({"submit", "--wait", "--branch", "main", "--no-gpu"}).code, 0);
  EXPECT_EQ(client({"submit", "--wait", "--branch", "fix"}).code, 0);
  EXPECT_THAT(badge().body, HasSubstr("gpumatrix: failed"));
  workers.clear();
  // Retrying run 1 and then cancelling it must not hide its earlier failure.
  for (const char* command : {"retry", "cancel"}) {
    std::ignore = client({command, "1"});
    EXPECT_THAT(badge().body, HasSubstr("gpumatrix: failed")) << command;
  }
  EXPECT_THAT(badge("?branch=fix").body, HasSubstr("gpumatrix: passed"));
  EXPECT_EQ(badge().headers.at("cross-origin-resource-policy"), "cross-origin");
}

TEST_F(CiTest, DoctorReportsTheMachinesCapabilitiesAndSuggestsFixes) {
  const auto doctor = [&](const Strings& flags, const std::string& token, const std::string& gpus) {
    Environment environment = with_gpus(gpus);
    environment["GPUMATRIX_TOKEN"] = token;
    return gpumatrix(Strings{"doctor", "--server", address} + flags, {}, environment);
  };
  const Outcome healthy = doctor(toolkit_flags(), worker_token, one_hopper);
  EXPECT_EQ(healthy.code, 0) << healthy;
  EXPECT_THAT(healthy.out, AllOf(HasSubstr("CUDA " + test_release()), HasSubstr("with gcc-"),
                                 HasSubstr("H100 80GB HBM3 (sm_90), driver "), HasSubstr("isolation"),
                                 HasSubstr("accepts this token as a worker token")));
  EXPECT_THAT(get("workers").at("items"), IsEmpty());
  const Outcome unhealthy = doctor({"--no-search"}, make_token("read"), "");
  EXPECT_EQ(unhealthy.code, 1);
  EXPECT_THAT(unhealthy.out, AllOf(HasSubstr("--provision conda"), HasSubstr("--role worker"),
                                   HasSubstr("neither build CUDA code nor test it")));
}

TEST(Completion, BashCompletesCommandsAndTheirFlags) {
  const auto completions = [](const std::string& words) {
    const std::string script = formatted(
        R"(source <("$0" completion bash); COMP_WORDS=(gpumatrix {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
_gpumatrix; echo "${{COMPREPLY[*]}}")",
        words);
    return run_command({"bash", "-c", script, program_path()}).out;
  };
  EXPECT_EQ(completions("su"), "submit\n");
  EXPECT_EQ(completions("token create --ro"), "--role\n");
  EXPECT_EQ(completions("run status --no-ca"), "--no-cache\n");
}

TEST_F(CiTest, JobOutputCannotInjectGitHubWorkflowCommands) {
  write_matrix(R"(build: {run: 'echo "  ::error::fake"; echo "a ##[add-mask]b"; exit 1'})"
               "\nvars: {v: ['##[error]']}");
  start_worker();
  const Environment environment = github_environment(client_environment());
  for (const Strings& command :
       {Strings{"submit", "--wait"}, Strings{"logs", "1"}, Strings{"status", "1", "--json"}}) {
    const Outcome outcome = gpumatrix(command, project.path(), environment);
    for (const std::string& line : split(outcome.out, "\n")) {
      EXPECT_FALSE(trim(line).starts_with("::") || line.contains("##[")) << line;
    }
    for (const std::string& line : split(outcome.err, "\n")) {
      EXPECT_TRUE(line.starts_with("::") || !line.contains("##[")) << line;
    }
  }
  EXPECT_EQ(gpumatrix({"status", "1", "--json"}, project.path(), environment).json(), run_json());
  run_command({"sh", "-c", R"("$0" logs 1 >log)", program_path()}, shared.path(), environment);
  EXPECT_EQ(shared.read("log"), "  ::error::fake\na ##[add-mask]b\n");
}

}  // namespace
}  // namespace gpumatrix::test

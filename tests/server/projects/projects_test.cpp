// Tests the settings of projects, and which runs they admit.

#include "core/matrix/plan.hpp"
#include "core/protocol/repository.hpp"
#include "server/config.hpp"
#include "server/launch/demand.hpp"
#include "server/projects/admission.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace server;

Config config_of(const std::string& text) {
  const Folder folder;
  folder.write("config.yaml", text);
  return load_config(folder / "config.yaml");
}

ProjectSettings settings_of(const std::string& keys) {
  return config_of("projects: [{name: blur, " + keys + "}]\npools: [{name: big, gpu: sm_90, memory: 80G}]")
      .projects.settings_of("blur");
}

/// Returns why the settings reject a run that has one test on `pool`, or an empty string if they admit it.
std::string violation_of(const std::string& keys, const std::string& pool, const RunSummary& run = {}) {
  const Matrix matrix = load_valid("cuda: none\nbuild: none\ntest: {run: t, pools: [" + pool + "]}");
  const auto violation = find_violation(settings_of(keys), run, plan_run(matrix, {}));
  return violation ? violation->what() : "";
}

TEST(ProjectSettings, TheFirstMatchingItemApplies) {
  const Projects projects =
      config_of("projects: [{name: blur, max_gpus: 8}, {name: ml-*, max_gpus: 4}, {name: '*', max_gpus: 1}]")
          .projects;
  EXPECT_EQ(projects.settings_of("blur").max_gpus, 8);
  EXPECT_EQ(projects.settings_of("ml-vision").max_gpus, 4);
  EXPECT_EQ(projects.settings_of("Blur").max_gpus, 8);
  EXPECT_EQ(projects.settings_of("other").max_gpus, 1);
  EXPECT_EQ(Projects().settings_of("blur").max_gpus, 0);
}

TEST(ProjectSettings, AMistakeIsAnErrorAndNotAMissingLimit) {
  for (const auto& [projects, message] : std::map<std::string, std::string>{
           {"[{max_gpus: 1}]", "has no 'name'"},
           {"[{name: a b}]", "not a valid project name"},
           {"[{name: a, max_gpu: 1}]", "max_gpus"},
           {"[{name: a, max_gpus: 0}]", "'0'"},
           {"[{name: a, visibility: secret}]", "'public' or 'private'"},
           {"[{name: a, max_priority: 101}]", "not a priority"},
           {"[{name: a, pools: []}]", "'pools' is empty"},
           {"[{name: a, max_gpus: }]", "'max_gpus' is empty"},
           {"[{name: a, pools: [hoper]}]", "hoper"},
           {"[{name: a, repositories: ['https://github.com/acme/a']}]", "without a scheme"},
           {"[{name: '*'}, {name: a}]", "would never apply"}}) {
    EXPECT_THAT(input_error_of([&, text = projects] { config_of("projects: " + text); }), HasSubstr(message));
  }
}

TEST(ProjectAdmission, PoolsAreJudgedByTheirGpusAndNotByTheirNames) {
  EXPECT_THAT(violation_of("pools: [ada]", "{name: ada, gpu: hopper}"), HasSubstr("may not use the pool"));
  EXPECT_THAT(violation_of("pools: [none]", "any"), HasSubstr("may not use the pool"));
  EXPECT_THAT(violation_of("max_gpus: 1", "{gpu: hopper, count: 2}"), HasSubstr("may use only 1"));
  for (const char* pool : {"any", "none", "hopper", "H100"}) {
    EXPECT_EQ(violation_of("pools: [big]", pool), "") << pool;
  }

  const Requirements any_gpu{.kind = JobKind::cell,
                             .gpus = GpuSelector::any(),
                             .allowed_gpus = settings_of("pools: [ada]").allowed_gpus(Platform::x86_64)};
  EXPECT_TRUE(any_gpu.accepts(gpu("a", "8.9")));
  EXPECT_EQ(find_unmet_requirement(any_gpu, worker_with({}, {gpu("a", "9.0")})),
            UnmetRequirement::allowed_gpu);
  const auto launches = [&](const std::string& gpus) {
    const Config config =
        config_of("pools: [{name: p, gpu: " + gpus + ", platform: x86_64, launch: {max: 1, slurm: {}}}]");
    return may_serve(config.launched.at(0), any_gpu, config.launched);
  };
  EXPECT_TRUE(launches("ada"));
  EXPECT_FALSE(launches("hopper"));
}

TEST(ProjectAdmission, PriorityIsLimited) {
  EXPECT_THAT(violation_of("max_priority: 10", "any", {.priority = 11}), HasSubstr("the highest"));
  EXPECT_EQ(violation_of("max_priority: 10", "any", {.priority = 10}), "");
  EXPECT_EQ(effective_priority({.max_priority = -5}, 0, false), -5);
  EXPECT_EQ(effective_priority({.max_priority = 10}, 0, false), 0);
  EXPECT_EQ(effective_priority({}, 100, true), 0);
  EXPECT_EQ(effective_priority({}, -3, true), -3);
}

TEST(ProjectAdmission, RepositoriesLimitSourcesAndCommitStatuses) {
  const std::string keys = "repositories: [github.com/acme/*]";
  EXPECT_EQ(violation_of(keys, "any", {.repository = "github.com/Acme/blur"}), "");
  EXPECT_THAT(violation_of(keys, "any", {.repository = "github.com/rival/blur"}), HasSubstr("commit status"));
  const std::string message =
      violation_of(keys, "any", {.source = {.git = "https://me:pw@github.com/rival/x"}});
  EXPECT_THAT(message, HasSubstr("may not fetch https://github.com/rival/x"));
}

TEST(ProjectAdmission, AUrlMatchesOnlyIfGitWouldFetchFromThatRepository) {
  const Strings globs{"github.com/acme/*", "/srv/git/acme/*", "*.acme.example/*"};
  for (const char* url :
       {"https://github.com/acme/a.git", "https://me:p%40w@github.com/acme/a", "git@github.com:acme/a.git",
        "ssh://git@github.com:22/acme/a", "/srv/git/acme/a.git"}) {
    EXPECT_TRUE(is_listed_git_url(globs, url)) << url;
  }
  for (const char* url : {"https://github.com/acme/../rival/a", "https://other.example#@github.com/acme/a",
                          "https://other.example?@github.com/acme/a", "other.example:x@github.com/acme/a",
                          "other.example:/x://github.com/acme/a", "ssh://other.example%2F@github.com/acme/a",
                          "file://github.com/acme/a", "ext::https://github.com/acme/a", "github.com/acme/a",
                          "https://other.example/a.acme.example/b", "/srv/git/acme/../rival/a"}) {
    EXPECT_FALSE(is_listed_git_url(globs, url)) << url;
  }
}

}  // namespace
}  // namespace gpumatrix::test

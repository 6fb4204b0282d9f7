#include "core/protocol/json.hpp"

#include <nlohmann/json.hpp>

#include "core/protocol/client_messages.hpp"
#include "core/protocol/described.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

/// A matrix in which every key that is copied into a JobSpec has a value other than its default.
constexpr const char* full_matrix = R"(
strict: true
cuda: 12.9
platform: sbsa
compiler: clang-17
archs: {from: [8.0], ptx: newest}
compress: size
image: cuda:12.9
vars: {std: 17}
env: {MODE: fast}
secrets: [KEY]
allow_failure: true
queue_timeout: 90s
max_size: 2M
allow_partial: [gemm*]
supports: {gpus: [sm_80], future: true, driver: 575, jit: false}
build: {run: make, timeout: 2m, artifacts: [out.so]}
prune: [{libraries: [a.a], keep: [sm_80, compute_80]}]
pools: [{name: big, gpu: A100, count: 2, memory: 40G, driver: ">=575", optional: true}]
test: {name: unit, run: ./test, timeout: 3m, cuda: 12.8, junit: out.xml, launches: [blur]}
)";

TEST(Json, ABuildSpecIsWrittenWithItsPublicFieldNames) {
  const json written = json::parse(encode_json(plan_run(load_valid(full_matrix), {}).front()));
  json expected = json::parse(R"({
    "kind": "build", "entry": "12.9-sbsa-clang-17-std=17", "line": 3, "cuda": "12.9", "platform": "sbsa",
    "compiler": "clang-17", "archs": {"words": "8.0", "wish": true, "newest_ptx": true}, "image": "cuda:12.9",
    "vars": [{"name": "std", "value": "17"}], "env": {"MODE": "fast"}, "secrets": ["KEY"],
    "script": {"run": "make", "timeout": 120000}, "allow_failure": true, "strict": true, "queue_timeout": 90000,
    "build": {
      "compress": "size", "artifacts": ["out.so"],
      "prune": [
        {"scope": "libraries", "globs": ["a.a"], "keep": "listed", "targets": ["sm_80", "compute_80"], "line": 18,
         "recompress": false}
      ],
      "promise": {"gpus": ["8.0"], "future": true, "driver": "575", "jit": false},
      "max_size_bytes": 2000000, "allow_partial": ["gemm*"], "one_of": [], "force": false, "cache": true,
      "audit": true, "budget": {"size": null, "spills": false}, "rehearse_jit": true
    },
    "needs": [], "git": {"history": false, "lfs": false}, "labels": [], "packages": [],
    "resources": {"cpus": 0, "memory_bytes": 0}, "reads_run_variables": false,
    "untrusted": false, "repositories": []
  })");
  expected["cell"] = written.at("cell");
  EXPECT_EQ(written, expected);
}

TEST(Json, ACellSpecIsReadIntoEveryMember) {
  const auto spec = decode_json<JobSpec>(R"({
    "kind": "cell", "entry": "wheel-12.9-sbsa", "line": 7, "cuda": "12.9", "platform": "sbsa",
    "compiler": "clang-17", "archs": {"words": "8.0", "wish": true, "newest_ptx": true}, "image": "cuda:12.9",
    "vars": [{"name": "std", "value": "17"}], "env": {"MODE": "fast"}, "secrets": ["KEY"],
    "script": {"run": "./test", "timeout": 180000}, "allow_failure": true, "strict": true, "queue_timeout": 90000,
    "cell": {
      "test": "unit", "pool": "big", "cuda": "12.8", "junit": "out.xml", "force_jit": true, "optional": true,
      "trace": false, "launches": ["blur"],
      "gpus": {
        "group": {"name": "A100", "capabilities": ["8.0"], "product": "A100"},
        "count": 2, "memory_bytes": 40000000000, "driver": "<550"
      }
    }
  })");
  EXPECT_EQ(spec.kind, JobKind::cell);
  EXPECT_EQ(spec.entry, "wheel-12.9-sbsa");
  EXPECT_EQ(spec.line, 7);
  EXPECT_EQ(spec.cuda, CudaVersion::parse("12.9"));
  EXPECT_EQ(spec.platform, Platform::sbsa);
  EXPECT_EQ(spec.compiler, Compiler::parse("clang-17"));
  EXPECT_EQ(spec.archs, (ArchRequest{.words = "8.0", .wish = true, .newest_ptx = true}));
  EXPECT_EQ(spec.image, "cuda:12.9");
  EXPECT_THAT(spec.vars, ElementsAre(testing::FieldsAre("std", "17")));
  EXPECT_EQ(spec.env, (Environment{{"MODE", "fast"}}));
  EXPECT_THAT(spec.secrets, ElementsAre("KEY"));
  EXPECT_EQ(spec.script.run.text(), "./test");
  EXPECT_EQ(spec.script.timeout, 3min);
  EXPECT_TRUE(spec.allow_failure);
  EXPECT_TRUE(spec.strict);
  EXPECT_EQ(spec.queue_timeout, 90s);

  const GpuSelector gpus{
      .group = {.name = "A100", .capabilities = {Capability::parse("8.0").value()}, .product = "A100"},
      .count = 2,
      .memory_bytes = 40'000'000'000,
      .driver = VersionRange::parse("<550")};
  ASSERT_TRUE(gpus.driver);
  const CellSpec& cell = spec.cell;
  EXPECT_THAT(std::tie(cell.test, cell.pool, cell.gpus, cell.cuda, cell.junit),
              testing::FieldsAre("unit", "big", gpus, CudaVersion::parse("12.8"), "out.xml"));
  EXPECT_THAT(
      std::tie(cell.force_jit, cell.optional, cell.trace, cell.launches, cell.outputs, cell.has_build),
      testing::FieldsAre(true, true, false, ElementsAre("blur"), IsEmpty(), true));
}

TEST(Json, AResultWithNoStateIsErrored) {
  EXPECT_EQ(decode_json<AttemptResult>(R"({"from_a_later_release": 1})").state, JobState::errored);
}

TEST(Json, ErrorsNameTheInvalidField) {
  const auto error = [](const std::string& text) {
    return input_error_of([&] { decode_json<RunRequest>(text, UnknownFields::refuse); });
  };
  EXPECT_THAT(error(R"({"no_gpus": true})"), HasSubstr("did you mean 'no_gpu'?"));
  EXPECT_THAT(error(R"({"tiers": "nightly"})"), HasSubstr("'tiers' must be an array"));
  EXPECT_THAT(error(R"({"source": {"sha256": "../x"}})"), HasSubstr("'sha256'"));
  EXPECT_THAT(error("{"), HasSubstr("not JSON"));
  EXPECT_THAT(error(std::string(100'000, '[')), HasSubstr("nested at most"));
}

TEST(Json, StringsAreEscapedAndInvalidUtf8IsReplaced) {
  EXPECT_EQ(encode_json(Strings{"a\"\\\n\x01é\xFF"}), "[\"a\\\"\\\\\\n\\u0001é\uFFFD\"]");
}

TEST(Json, IndentedOutputContainsNoGithubRunnerCommand) {
  EXPECT_EQ(encode_json(Strings{"##[error]x"}, JsonLayout::indented), "[\n  \"##\\u005berror]x\"\n]");
}

// The structs below have complete and incomplete describe lists, for the last test.
struct Complete {
  int number = 0;
  std::optional<std::string> text;
};
BOOST_DESCRIBE_STRUCT(Complete, (), (number, text))

struct Derived : Complete {
  Complete nested;
};
BOOST_DESCRIBE_STRUCT(Derived, (Complete), (nested))

struct MissingMember {
  int number = 0;
  std::optional<std::string> text;
};
BOOST_DESCRIBE_STRUCT(MissingMember, (), (number))

struct RepeatedMember {
  int number = 0;
  int other = 0;
};
BOOST_DESCRIBE_STRUCT(RepeatedMember, (), (number, number))

struct MissingBase : Complete {
  int other = 0;
};
BOOST_DESCRIBE_STRUCT(MissingBase, (), (other))

struct IncompleteBase : MissingMember {
  int other = 0;
};
BOOST_DESCRIBE_STRUCT(IncompleteBase, (MissingMember), (other))

// for_each_member(), which every JSON conversion uses, compiles only for types that satisfy FullyDescribed.
TEST(Json, ADescribeListMustNameEveryMemberAndBaseOnce) {
  EXPECT_TRUE(FullyDescribed<Complete>);
  EXPECT_TRUE(FullyDescribed<Derived>);
  EXPECT_FALSE(FullyDescribed<MissingMember>);
  EXPECT_FALSE(FullyDescribed<RepeatedMember>);
  EXPECT_FALSE(FullyDescribed<MissingBase>);
  EXPECT_FALSE(FullyDescribed<IncompleteBase>);
}

}  // namespace
}  // namespace gpumatrix::test

// Each matrix of matrices/incidents is caught by its gate, and its fix passes.

#include "tests/support/program.hpp"

namespace gpumatrix::test {
namespace {

std::string matrix_path(const std::string& incident, const std::string& variant) {
  return source_path("matrices/incidents/" + incident + "." + variant + ".yaml");
}

/// The codes of its findings, but for those that say only that a cut-down matrix tests nothing or uses JIT.
Strings checked(const std::string& incident, const std::string& variant) {
  Strings codes;
  for (const Finding& finding : load(read_file(matrix_path(incident, variant), chunk_bytes)).findings) {
    if (finding.code != "untested_gpus" && finding.code != "jit_only") {
      add_unique(codes, name_of(finding.severity) + " " + finding.code);
    }
  }
  return codes;
}

TEST(Incidents, CheckCatchesWhatTheMatrixAloneShows) {
  for (const char* incident : {"cudf-native", "dali-cuda110", "deepmd-exact-version", "ollama-compression",
                               "onnxruntime-specific-ptx"}) {
    EXPECT_THAT(checked(incident, "broken"), ElementsAre("error promise_broken")) << incident;
    EXPECT_THAT(checked(incident, "fixed"), IsEmpty()) << incident;
  }
  EXPECT_THAT(checked("dali-pasted-gencode", "broken"), ElementsAre("warning old_virtual_arch"));
  EXPECT_THAT(checked("dali-pasted-gencode", "fixed"), IsEmpty());
}

struct Incident {
  std::string name;
  bool passes_check;
  std::string gate;
  std::string detail;
};

std::ostream& operator<<(std::ostream& stream, const Incident& incident) {
  return stream << incident.name;
}

class BuiltIncident : public testing::TestWithParam<Incident> {
protected:
  void SetUp() override {
    if (test_release() != "12.8") {
      GTEST_SKIP() << "these matrices are built with CUDA 12.8, and the test toolkit is " << test_release();
    }
  }

  /// Its one build. The one matrix for CUDA 10.2 is built with 12.8 too, whose libraries have the same trap.
  [[nodiscard]] Json build(const std::string& variant) const {
    std::string text = read_file(matrix_path(GetParam().name, variant), chunk_bytes);
    text.replace(text.find("\ncuda: "), std::strlen("\ncuda: 12.8"), "\ncuda: 12.8");
    folder.write("matrix.yaml", text);
    const Strings run{"run", folder / "matrix.yaml", "--json", "--source", source_path("matrices/incidents")};
    return gpumatrix(run + toolkit_flags() + (GetParam().passes_check ? Strings() : Strings{"--force"}), {},
                     {{"TMPDIR", folder.path()}})
        .json()
        .at("jobs")
        .at(0);
  }

  Folder folder;
};

TEST_P(BuiltIncident, IsCaughtByItsGateAndItsFixPasses) {
  const Json broken = build("broken");
  EXPECT_EQ(broken.at("state"), "failed");
  EXPECT_EQ(broken.at("reason"), GetParam().gate);
  EXPECT_THAT(broken.at("detail").get<std::string>(), HasSubstr(GetParam().detail));
  const Json fixed = build("fixed");
  EXPECT_EQ(fixed.at("state"), "passed") << fixed.at("detail");
}

INSTANTIATE_TEST_SUITE_P(
    Incidents, BuiltIncident,
    testing::Values(Incident{"dali-lost-ptx", true, "prune",
                             "libcurand_static.a: pruning it loses future GPUs"},
                    Incident{"llama-lower-minor", true, "prune", "common(int*) would fail. Keep sm_80 too"},
                    Incident{"warpconvnet-dropped-arch", true, "audit", "no artifact has sm_90a"},
                    Incident{"xla-ptx-version", true, "audit", "ISA 8.8) needs driver 575"},
                    Incident{"ollama-compression", false, "audit", "compressed with zstd"},
                    Incident{"onnxruntime-specific-ptx", false, "audit", "will not run on Blackwell"}));

}  // namespace
}  // namespace gpumatrix::test

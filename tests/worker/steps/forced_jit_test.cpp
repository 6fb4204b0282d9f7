#include "worker/steps/forced_jit.hpp"

#include "core/binary/package/walk.hpp"
#include "core/files/tar.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

/// Removes the cubins from the inputs of a test.
class ForcedJitTest : public testing::Test {
protected:
  void add_input(const std::string& path, const std::string& content) {
    folder.write(path, content);
    assignment.inputs.push_back({.path = path, .sha256 = Digest::of(content)});
  }

  /// Returns the reason why the test needs CUDA_FORCE_PTX_JIT, or an empty string.
  [[nodiscard]] std::string prepare() const {
    return worker::remove_own_cubins(assignment, folder.path(), {}).variable_reason.value_or("");
  }

  /// Returns the number of images in each fatbin of a file.
  [[nodiscard]] std::vector<std::size_t> image_counts(const std::string& path) const {
    std::vector<std::size_t> counts;
    visit_binaries(folder / path, path, DataSearch::never, [&](const std::string&, const Binary& binary) {
      for (const Fatbin& fatbin : binary.fatbins()) {
        counts.push_back(fatbin.images.size());
      }
    });
    return counts;
  }

  const std::string library = corpus_file("128-three-units-x86_64.so");
  Folder folder;
  Assignment assignment;
};

TEST_F(ForcedJitTest, OnlyTheProjectsOwnFatbinsLoseTheirCubins) {
  add_input("libk.so", library);
  add_input("libk.so.1", library);
  add_input("libcublas.so.13", library + '\0');
  add_input("no-ptx.o", corpus_file("118-sm90.o"));
  add_input("readme", "text");
  assignment.toolkit_fatbins = {{.path = "libk.so", .first = 1, .count = 1}};
  EXPECT_EQ(prepare(), "");
  EXPECT_THAT(image_counts("libk.so"), ElementsAre(1, 4, 1));
  EXPECT_THAT(image_counts("libk.so.1"), ElementsAre(1, 4, 1));
  EXPECT_THAT(image_counts("libcublas.so.13"), ElementsAre(4, 4, 4));
  EXPECT_THAT(image_counts("no-ptx.o"), ElementsAre(0));
}

TEST_F(ForcedJitTest, TheVariableIsNeededIfTheTestHasNoCodeOfItsOwn) {
  add_input("libcublas.so.13", library);
  EXPECT_THAT(prepare(), HasSubstr("no device code"));
}

TEST_F(ForcedJitTest, TheVariableIsNeededForCodeThatIsEmbeddedAsData) {
  add_input("libk.so", library);
  std::string embedded = library;
  // Renaming the section turns its fatbins into ordinary data.
  add_input("libdata.so", embedded.replace(embedded.rfind(".nv_fatbin"), 3, ".my"));
  EXPECT_THAT(prepare(), AllOf(HasSubstr("libdata.so"), HasSubstr("embedded as data")));
}

TEST_F(ForcedJitTest, CodeThatMayBeNvidiasKeepsItsCubinsWithAWarning) {
  std::string embedded = library;
  add_input("libdata.so", embedded.replace(embedded.rfind(".nv_fatbin"), 3, ".my"));
  add_input("libnccl.so.2", library);
  assignment.toolkit_fatbins = {{.path = "libdata.so"}};
  const worker::ForcedJit result = worker::remove_own_cubins(assignment, folder.path(), {});
  EXPECT_EQ(result.variable_reason, std::nullopt);
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("libdata.so embeds"), HasSubstr("libnccl.so.2")));
}

TEST_F(ForcedJitTest, TheVariableIsNeededForAPackageOnlyIfItHasCode) {
  add_input("libk.so", library);
  folder.write("readme", "text");
  pack_tree(folder.path(), {"readme"}, folder / "docs.tar.zst");
  pack_tree(folder.path(), {"libk.so"}, folder / "code.tar.zst");
  assignment.inputs.push_back({.path = "docs.tar.zst"});
  EXPECT_EQ(prepare(), "");
  assignment.inputs.push_back({.path = "code.tar.zst"});
  EXPECT_THAT(prepare(), HasSubstr("code.tar.zst!libk.so is in a package"));
}

}  // namespace
}  // namespace gpumatrix::test

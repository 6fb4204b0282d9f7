#include "worker/toolkit/toolbox.hpp"

#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace worker;

TEST(Toolbox, SeesALibraryThatIsWrittenOver) {
  const Folder folder;
  folder.write("program", "");
  folder.write("lib/libcurand_static.a", "old");
  const Toolkit toolkit{.nvcc = folder / "program", .native = {.libraries = folder / "lib"}};
  const HostCompiler host{.path = folder / "program"};
  Toolbox toolbox({});
  const auto fingerprint = [&] {
    return toolbox.fingerprint({.toolkit = &toolkit, .host = &host}, this_platform);
  };
  const std::string before = fingerprint();
  EXPECT_EQ(fingerprint(), before);
  folder.write("lib/libcurand_static.a", "newer");
  EXPECT_NE(fingerprint(), before);
}

}  // namespace
}  // namespace gpumatrix::test

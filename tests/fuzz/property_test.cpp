// Runs the fuzz targets on a few thousand random but reproducible mutations of sample files. This is quick
// enough to be part of every test run.

#include <random>

#include "tests/fuzz/targets.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

constexpr unsigned seeds = 1500;

/// Returns `input` with one to four random edits.
std::string mutated(std::string input, std::mt19937& random) {
  const auto below = [&](std::size_t limit) { return random() % std::max<std::size_t>(limit, 1); };
  for (std::size_t edits = 1 + below(4); edits > 0 && !input.empty(); --edits) {
    const std::size_t at = below(input.size());
    switch (below(8)) {
      case 0:
        input.erase(at, below(16));
        break;
      case 1:
        input.insert(at, input.substr(below(input.size()), below(32)));
        break;
      case 2:
        input.replace(at, 8, std::string(8, below(2) == 0 ? '\0' : '\xFF'));
        break;
      default:
        input[at] = below(2) == 0 ? static_cast<char>(random()) : input[below(input.size())];
    }
  }
  return input;
}

/// Checks that the named target throws nothing on any mutation of the sample files.
void check_mutations(std::string_view name, const Strings& samples) {
  const FuzzTarget& target = *std::ranges::find(fuzz_targets(), name, &FuzzTarget::name);
  for (const std::string& sample : samples) {
    const std::string input = read_file(source_path(sample), chunk_bytes);
    for (unsigned seed = 0; seed < seeds; ++seed) {
      std::mt19937 random(seed);
      ASSERT_NO_THROW(target.feed(mutated(input, random))) << sample << " with seed " << seed;
    }
  }
}

TEST(Property, DamagedElfFilesAreReadOrRejected) {
  check_mutations("elf", {"tests/corpus/128-sm90-size.o", "tests/corpus/129-rdc-callee-lacks-ptx.elf"});
}

TEST(Property, DamagedArchivesAreReadOrRejected) {
  check_mutations("ar", {"tests/corpus/118-vendor-unpruned.a"});
}

TEST(Property, DamagedFatbinsAndPtxAreReadOrRejected) {
  check_mutations("fatbin", {"tests/corpus/mixed-new75-old80.fatbin", "tests/corpus/102-ptx75.ptx"});
}

TEST(Property, DamagedWindowsFilesAreReadOrRejected) {
  check_mutations("pe", {"tests/corpus/124-sm80-ptx80.dll", "tests/corpus/124-sm80-ptx80.lib"});
}

TEST(Property, DamagedOffloadSectionsAreReadOrRejected) {
  check_mutations("offload", {"tests/fuzz/seeds/offload.bin"});
}

TEST(Property, DamagedEmbeddedCodeIsReadOrSkipped) {
  check_mutations("embedded", {"tests/corpus/129-clang-rdc-sm80.o", "tests/corpus/102-ptx75.ptx"});
}

TEST(Property, DamagedFilesArePrunedCorrectlyOrRejected) {
  check_mutations("prune",
                  {"tests/corpus/128-three-units-x86_64.so", "tests/corpus/128-three-units-aarch64.so",
                   "tests/corpus/118-vendor-unpruned.a", "tests/corpus/mixed-old75-new80.fatbin"});
}

TEST(Property, DamagedPackageRecordsAndImageManifestsAreReadOrRejected) {
  check_mutations("installation", {"tests/fuzz/seeds/installation.txt"});
}

TEST(Property, DamagedArchListsAreReadOrRejected) {
  check_mutations("archs", {"tests/fuzz/seeds/archs.txt"});
}

TEST(Property, DamagedMatricesAreReadOrRejected) {
  check_mutations("matrix", {"matrices/release.yaml", "examples/random/gpumatrix.yaml"});
}

}  // namespace
}  // namespace gpumatrix::test

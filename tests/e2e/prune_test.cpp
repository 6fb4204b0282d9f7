// Tests `gpumatrix prune` on files from real compilers and linkers, and checks the results with other tools.

#include <csignal>

#include "core/files/paths.hpp"
#include "core/text/format.hpp"
#include "tests/support/program.hpp"
#include "worker/toolkit/search.hpp"

namespace gpumatrix::test {
namespace {

/// Stands in for the CUDA runtime, and prints the archs of each fatbin that a program registers with it.
constexpr const char* printing_runtime = R"(
#include <stdint.h>
#include <stdio.h>
void* __cudaRegisterFatBinary(char** wrapper) {
  char* fatbin = wrapper[1];
  if (*(uint32_t*)fatbin != 0xBA55ED50) printf("not a fatbin");
  char* end = fatbin + 16 + *(uint64_t*)(fatbin + 8);
  for (char* entry = fatbin + 16; entry < end; entry += *(uint32_t*)(entry + 4) + *(uint64_t*)(entry + 8))
    printf("%u ", *(uint32_t*)(entry + 28));
  printf("| ");
  return wrapper;
}
#define IGNORE(name) void name() {}
IGNORE(__cudaRegisterFatBinaryEnd) IGNORE(__cudaRegisterFunction) IGNORE(__cudaUnregisterFatBinary)
IGNORE(__cudaPopCallConfiguration) IGNORE(__cudaPushCallConfiguration) IGNORE(cudaGetLastError)
IGNORE(cudaLaunchKernel) IGNORE(cudaMalloc) IGNORE(cudaMemcpy) IGNORE(__cudaGetKernel) IGNORE(__cudaLaunchKernel)
IGNORE(__cudaInitModule)
int main() {}
)";

constexpr const char* wheel_name = "kernels-1.0-py3-none-any.whl";

/// Runs `prune` and other tools in a folder that has a library with three fatbins.
class PruneTest : public testing::Test {
protected:
  PruneTest() {
    folder.write("libk.so", corpus_file("128-three-units-x86_64.so"));
    folder.write("runtime.c", printing_runtime);
    folder.write("fill.cu", corpus_file("fill.cu"));
  }

  [[nodiscard]] Outcome prune(const Strings& arguments) const {
    return gpumatrix(Strings{"prune"} + arguments, folder.path());
  }

  /// Runs a script with gpumatrix and the test toolkit on its PATH, and returns its output.
  [[nodiscard]] std::string shell(const std::string& script) const {
    const fs::path tools =
        worker::find_toolkits({.folders = {test_toolkit()}, .usual_places = false}).at(0).root / "bin";
    const Outcome outcome = run_command(
        {"bash", "-ec",
         formatted("PATH={}:$PATH:{}\n{}", program_path().parent_path().string(), tools.string(), script)},
        folder.path(), {{"NVCC", tools / "nvcc"}});
    EXPECT_EQ(outcome.code, 0) << script << outcome;
    return outcome.out;
  }

  /// Compiles a.o, b.o and c.o for three archs.
  void compile_objects(const std::string& flags = "") const {
    std::ignore =
        shell(formatted("for name in a b c; do $NVCC -Xcompiler -fPIC -DNAME=$name {} -c fill.cu -o $name.o "
                        "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80 "
                        "-gencode arch=compute_90,code=sm_90; done",
                        flags));
  }

  void make_wheel() const {
    folder.write("w/kernels/libk.so", folder.read("libk.so"));
    folder.write("w/kernels/libcublas.so.13", folder.read("libk.so"));
    folder.write("w/kernels/naïve, data.txt", "text");
    folder.write("w/kernels/__init__.py", "");
    folder.write("w/kernels-1.0.data/scripts/tool", "#!/bin/sh\n");
    folder.write("w/kernels-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: kernels\nVersion: 1.0\n");
    folder.write("w/kernels-1.0.dist-info/WHEEL",
                 "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    folder.write("w/kernels-1.0.dist-info/RECORD", "");
    std::ignore =
        shell(formatted("cd w; chmod 750 kernels/libk.so; chmod 755 */scripts/tool; "
                        "LC_ALL=C.UTF-8 python3 -m zipfile -c ../{} *",
                        wheel_name));
  }

  [[nodiscard]] Strings names_in(const std::string& relative) const {
    Strings names;
    std::ranges::transform(entries_matching(folder / relative, "*"), std::back_inserter(names),
                           &fs::path::filename);
    return names;
  }

  Folder folder;
};

TEST_F(PruneTest, LibrariesAndProgramsFromEachLinkerShrinkAndSurviveStripAndPatchelf) {
  compile_objects();
  for (const char* flags :
       {"-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld -B/usr/lib/llvm-19/bin", "-Wl,-z,noseparate-code"}) {
    SCOPED_TRACE(flags);
    EXPECT_EQ(shell(formatted(R"(
      link="gcc -Wl,--build-id,-z,max-page-size=4096 {}"
      $link -shared a.o b.o c.o -o whole.so
      $link -pie -fPIE runtime.c a.o b.o c.o -o whole
      gpumatrix prune whole.so -o libcut.so --gpu ampere >&2
      gpumatrix prune whole -o cut --gpu ampere >&2
      (($(stat -c %s libcut.so) < $(stat -c %s whole.so) && $(stat -c %s cut) < $(stat -c %s whole)))
      gcc runtime.c -Wl,--no-as-needed ./libcut.so -o loader
      for tool in true strip 'patchelf --set-rpath /a/path/that/needs/more/space'; do
        $tool libcut.so cut
        ./loader && ./cut
        echo $(cuobjdump -lelf libcut.so | grep -c sm_80)
      done)",
                              flags)),
              join(Strings(3, "80 | 80 | 80 | 80 | 80 | 80 | 3\n"), ""));
  }
}

TEST_F(PruneTest, AProgramThatIsNotPositionIndependentIsCompactedInPlace) {
  compile_objects();
  std::ignore = shell("gcc -no-pie runtime.c a.o b.o c.o -o whole");
  EXPECT_THAT(prune({"whole", "-o", "cut", "--gpu", "hopper"}).err, HasSubstr("not position-independent"));
  EXPECT_EQ(shell("./cut; cuobjdump -lelf cut | wc -l"), "90 | 90 | 90 | 3\n");
}

TEST_F(PruneTest, AFatbinThatTheCodeAddressesDirectlyStaysWhereItIs) {
  compile_objects();
  folder.write("peek.c", R"(
    extern const unsigned marked[] __attribute__((visibility("hidden")));
    int puts(const char*);
    __attribute__((constructor)) void peek() { puts(*(volatile unsigned*)&marked[0] == 0xBA55ED50 ? "found" : "lost"); })");
  EXPECT_THAT(shell(R"(
    objcopy --add-symbol marked=.nv_fatbin:0,global b.o
    gcc -shared -fPIC -s -Wl,--build-id,-z,max-page-size=4096 a.o b.o c.o peek.c -o whole.so
    gpumatrix prune whole.so -o libcut.so --gpu hopper >&2
    gcc runtime.c -Wl,--no-as-needed ./libcut.so -o loader && ./loader)"),
              HasSubstr("90 | 90 | 90 | found"));
}

TEST_F(PruneTest, AnAarch64LibraryShrinksAndLoadsUnderQemu) {
  folder.write("whole.so", corpus_file("128-three-units-aarch64.so"));
  ASSERT_EQ(prune({"whole.so", "-o", "libcut.so", "--gpu", "ampere"}).code, 0);
  EXPECT_LT(fs::file_size(folder / "libcut.so"), fs::file_size(folder / "whole.so"));
  EXPECT_EQ(shell("aarch64-linux-gnu-gcc runtime.c -Wl,--no-as-needed ./libcut.so -o loader\n"
                  "qemu-aarch64 -L /usr/aarch64-linux-gnu loader"),
            "80 | 80 | 80 | ");
}

TEST_F(PruneTest, PrunedArchivesAndRelocatableCodeStillLink) {
  compile_objects();
  EXPECT_EQ(shell(R"(
    ld -r b.o c.o -o a-name-longer-than-sixteen.o && ar rcs whole.a a-name-longer-than-sixteen.o a.o
    gpumatrix prune whole.a -o cut.a --gpu hopper >&2
    gcc runtime.c -Wl,-u,launch_a,-u,launch_c cut.a -o program && ./program)"),
            "90 | 90 | 90 | ");
  compile_objects("-rdc=true");
  EXPECT_EQ(shell(R"(
    ar rcs rdc.a a.o b.o c.o
    gpumatrix prune rdc.a -o cut.a --gpu ampere,hopper >&2
    $NVCC -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -shared -Xlinker -u,launch_b cut.a -o rdc.so
    gpumatrix prune rdc.so -o cut.so --gpu hopper >&2
    gpumatrix audit cut.so --gpu hopper >&2
    cuobjdump -all -lelf cut.so | grep -o 'sm_[0-9]*' | sort -u)"),
            "sm_90\n");
}

TEST_F(PruneTest, AnObjectWithASecondCopyForLinkTimeOptimizationIsLeftAlone) {
  compile_objects("-Xcompiler -flto,-ffat-lto-objects");
  EXPECT_THAT(prune({"a.o", "-o", "new/", "--gpu", "hopper"}).err, HasSubstr("compiled with -flto"));
  EXPECT_EQ(folder.read("new/a.o"), folder.read("a.o"));
}

TEST_F(PruneTest, AWheelKeepsItsModesGetsACorrectRecordAndInstalls) {
  make_wheel();
  const std::string original = folder.read(wheel_name);
  fs::create_directory(folder / "out");
  const Outcome outcome = prune({wheel_name, "-o", "out", "--gpu", "hopper"});
  ASSERT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("libcublas.so.13: passed over"), HasSubstr("license")));
  EXPECT_EQ(folder.read(wheel_name), original);
  folder.write("check.py", R"(
import base64, csv, hashlib, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
rows = list(csv.reader(wheel.read("kernels-1.0.dist-info/RECORD").decode().splitlines()))
assert {row[0] for row in rows} == {name for name in wheel.namelist() if not name.endswith("/")}
for name, digest, size in rows[:-1]:
    content = wheel.read(name)
    assert digest == "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    assert int(size) == len(content)
assert not any(member.flag_bits & 8 for member in wheel.infolist()), "PyPI rejects data descriptors"
print(oct(wheel.getinfo("kernels/libk.so").external_attr >> 16))
)");
  EXPECT_EQ(shell(R"(
    python3 check.py out/*.whl
    LC_ALL=C.UTF-8 python3 -m pip install -q --no-index --target site out/*.whl
    cmp libk.so site/kernels/libcublas.so.13
    test -f 'site/kernels/naïve, data.txt'
    cuobjdump -lelf site/kernels/libk.so | wc -l
    sleep 2 && TZ=Asia/Tokyo gpumatrix prune *.whl -o again.whl --gpu hopper >&2
    cmp again.whl out/*.whl)"),
            "0o100750\n3\n");
}

TEST_F(PruneTest, SplitWritesAnInstallableWheelForEachGeneration) {
  make_wheel();
  const Outcome outcome = prune({wheel_name, "-o", "out", "--split", "--gpu", "volta,ampere,hopper"});
  ASSERT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("generation"), HasSubstr("sm_80"), HasSubstr("%")));
  EXPECT_THAT(outcome.err, HasSubstr("no device code for volta"));
  EXPECT_THAT(names_in("out"),
              ElementsAre("kernels-1.0+ampere-py3-none-any.whl", "kernels-1.0+hopper-py3-none-any.whl"));
  EXPECT_EQ(shell(R"(
    LC_ALL=C.UTF-8 python3 -m pip install -q --no-index --target site --find-links out kernels==1.0+ampere
    test -x site/bin/tool
    cuobjdump -lelf site/kernels/libk.so | grep -o 'sm_[0-9]*' | sort -u)"),
            "sm_80\n");
  ASSERT_EQ(prune({"libk.so", "-o", "libs", "--split", "--gpu", "ampere,hopper"}).code, 0);
  EXPECT_THAT(names_in("libs/hopper"), ElementsAre("libk.so"));
}

TEST_F(PruneTest, AFolderKeepsItsLinksModesAndOtherFiles) {
  EXPECT_EQ(shell(R"(
    mkdir -p in/lib in/empty && cp libk.so in/lib/libk.so.1 && echo text >in/readme
    ln -s libk.so.1 in/lib/libk.so && ln in/lib/libk.so.1 in/lib/same.so && chmod 500 in/lib/libk.so.1 in/lib
    gpumatrix prune in/ -o out/ --gpu hopper >&2
    list() { (cd "$1" && find . -printf '%p %y %m %n %l\n' | sort); }
    diff <(list in) <(list out) && cmp libk.so in/lib/libk.so
    cuobjdump -lelf out/lib/same.so | wc -l)"),
            "3\n");
  EXPECT_THAT(prune({"in", "-o", "out", "--gpu", "hopper"}).err, HasSubstr("out already exists"));
  EXPECT_THAT(prune({"in", "-o", "in/empty", "--gpu", "hopper"}).err, HasSubstr("inside the input folder"));
}

TEST_F(PruneTest, BadInputIsNamedAndNothingIsWritten) {
  folder.write("libcublas.so.13", folder.read("libk.so"));
  folder.write("cut.so", folder.read("libk.so").substr(0, 20'000));
  folder.write("a-1-py3-none-any.whl", "text");
  std::ignore = shell("tar czf k.tar.gz libk.so && mkfifo pipe");
  const Strings before = names_in("");
  const auto error = [&](const std::string& path, const Strings& flags = {}) {
    const Outcome outcome = prune(Strings{path, "-o", "out", "--gpu", "sm_75"} + flags);
    EXPECT_EQ(outcome.code, 2) << outcome;
    return outcome.err;
  };
  EXPECT_THAT(error("libcublas.so.13"), HasSubstr("license forbids"));
  EXPECT_THAT(error("cut.so"), HasSubstr("cut.so: the file is truncated"));
  EXPECT_THAT(error("a-1-py3-none-any.whl"), HasSubstr("does not match its extension"));
  EXPECT_THAT(error("k.tar.gz"), HasSubstr("prune the files before packaging"));
  EXPECT_THAT(error("absent"), HasSubstr("absent: No such file"));
  EXPECT_THAT(error("libk.so", {"--recompress"}), HasSubstr("zstd needs driver"));
  EXPECT_THAT(error("libk.so", {"--split", "--keep", "sm_75"}), HasSubstr("cannot be used with --keep"));
  EXPECT_THAT(prune({"libk.so", "-o", ".", "--gpu", "hopper"}).err, HasSubstr("would overwrite the input"));
  EXPECT_EQ(prune({"libk.so", "-o", "out", "--gpu", "volta"}).code, 1);
  EXPECT_EQ(prune({"libk.so", "-o", "out", "--gpu", "pascal", "--keep", "sm_60"}).code, 1);
  EXPECT_THAT(prune({"libk.so", "-o", "pipe", "--gpu", "hopper"}).err, HasSubstr("not a file or a folder"));
  EXPECT_EQ(names_in(""), before);
}

TEST_F(PruneTest, AnInterruptLeavesNoOutput) {
  // The library is followed by a hole that takes far longer to copy than the signal takes to arrive.
  fs::resize_file(folder / "libk.so", 50'000'000'000);
  fs::create_directory(folder / "out");
  BackgroundProcess process({"prune", "libk.so", "-o", "out/libk.so", "--gpu", "hopper"}, folder.path());
  ASSERT_TRUE(eventually([&] { return !fs::is_empty(folder / "out"); }));
  process.signal(SIGTERM);
  EXPECT_EQ(process.wait(), 3);
  EXPECT_THAT(process.output(), HasSubstr("nothing was written"));
  EXPECT_TRUE(fs::is_empty(folder / "out"));
}

}  // namespace
}  // namespace gpumatrix::test

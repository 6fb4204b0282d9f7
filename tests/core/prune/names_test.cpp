// Tests the names of split outputs, and the text formats of wheels.

#include "core/prune/generations.hpp"
#include "core/prune/wheel_names.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

TEST(WheelNames, TheLabelBecomesTheLastPartOfTheLocalVersion) {
  EXPECT_EQ(labelled_wheel_name("k-2.1-py3-none-any.whl", "ada"), "k-2.1+ada-py3-none-any.whl");
  EXPECT_EQ(labelled_wheel_name("k-2.1+cu130-7-py3-none-any.whl", "ada"),
            "k-2.1+cu130.ada-7-py3-none-any.whl");
  EXPECT_THAT(input_error_of([] { labelled_wheel_name("k.whl", "ada"); }), HasSubstr("not a valid name"));
  EXPECT_EQ(labelled_member_path("k-2.1.data/scripts/k", "k-2.1", "ada"), "k-2.1+ada.data/scripts/k");
  EXPECT_EQ(labelled_member_path("k/k-2.1.dist-info/RECORD", "k-2.1", "ada"), "k/k-2.1.dist-info/RECORD");
  EXPECT_EQ(labelled_metadata("Metadata-Version: 2.1\r\nVersion: 2.1\r\n\r\nVersion: text", "ada"),
            "Metadata-Version: 2.1\r\nVersion: 2.1+ada\r\n\r\nVersion: text");
}

TEST(WheelNames, RecordLinesAreCsvWithUrlSafeHashes) {
  EXPECT_EQ(record_line("a,\"b", Digest::of(""), 0),
            "\"a,\"\"b\",sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0\n");
}

TEST(Generations, FutureGpusGoWithTheNewestGeneration) {
  const auto describe = [](const Promise& promise) {
    return join(split_by_generation(promise), " ", [](const GenerationPromise& part) {
      return part.label + "=" + join(part.promise.devices(), ",", &Device::name);
    });
  };
  EXPECT_EQ(describe({.gpus = {{8, 0}, {8, 6}, {8, 7}, {9, 0}}, .future = true}),
            "ampere=sm_80,sm_86 sm87=sm_87 hopper=sm_90,future");
  EXPECT_EQ(describe({.gpus = {{10, 0}, {10, 7}, {12, 0}}, .future = true}),
            "blackwell=sm_100,sm_120 rubin=sm_107,future");
  EXPECT_EQ(describe({.future = true}), "future=future");
}

}  // namespace
}  // namespace gpumatrix::test

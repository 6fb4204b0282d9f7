#include "core/cuda/arch_advice.hpp"

#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

std::string advice(const char* cuda, const Promise& promise) {
  return format_targets(advise_archs(toolkit_facts(CudaVersion(cuda)), promise).targets);
}

TEST(ArchAdvice, OneCubinServesTheLaterGpusOfItsMajorVersion) {
  EXPECT_EQ(advice("12.8", {.gpus = {{7, 5}, {8, 0}, {8, 6}, {8, 9}, {9, 0}}}), "sm_75 sm_80 sm_90");
  EXPECT_EQ(advice("12.8", {.gpus = {{8, 6}, {8, 9}}}), "sm_86");
  EXPECT_EQ(advice("11.2", {.gpus = {{8, 9}}}), "sm_86");
}

TEST(ArchAdvice, ATegraChipGetsACubinOfItsOwn) {
  EXPECT_EQ(advice("12.8", {.gpus = {{8, 0}, {8, 7}, {8, 9}}}), "sm_80 sm_87");
}

TEST(ArchAdvice, AddsOnePtxForFutureGpusAndForGpusThatTheToolkitLacks) {
  EXPECT_EQ(advice("12.8", {.gpus = {{8, 0}}, .future = true}), "sm_80 compute_80");
  EXPECT_EQ(advice("12.4", {.gpus = {{8, 0}, {10, 0}, {12, 0}}, .future = true}), "sm_80 compute_90");
  EXPECT_EQ(advice("11.4", {.gpus = {{9, 0}}}), "compute_86");
  EXPECT_EQ(advice("12.4", {.future = true}), "compute_90");
}

TEST(ArchAdvice, RejectsAToolkitThatCannotServeAGpuOrTheDriver) {
  EXPECT_THAT(input_error_of([] { advice("13.0", {.gpus = {{7, 0}}}); }),
              HasSubstr("cannot build for Volta"));
  EXPECT_THAT(input_error_of([] { advice("13.0", {.gpus = {{8, 0}}, .driver = DriverVersion("535")}); }),
              HasSubstr("needs driver 580"));
}

}  // namespace
}  // namespace gpumatrix::test

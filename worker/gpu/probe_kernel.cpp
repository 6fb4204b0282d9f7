#include <array>
#include <cstdint>
#include <random>

#include "worker/gpu/driver.hpp"
#include "worker/gpu/library.hpp"

namespace gpumatrix::worker {
namespace {

/// out[i] = i * factor + seed. The ISA and the target are old enough for any driver and GPU that CUDA 10.2
/// has.
constexpr const char* kernel_ptx = R"(
.version 6.0
.target sm_30
.address_size 64
.visible .entry probe(.param .u64 out, .param .u32 factor, .param .u32 seed) {
  .reg .u32 %block, %width, %thread, %i, %factor, %seed, %word;
  .reg .u64 %base, %place;
  ld.param.u64 %base, [out];
  ld.param.u32 %factor, [factor];
  ld.param.u32 %seed, [seed];
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %i, %block, %width, %thread;
  mad.lo.u32 %word, %i, %factor, %seed;
  cvta.to.global.u64 %base, %base;
  mad.wide.u32 %place, %i, 4, %base;
  st.global.u32 [%place], %word;
  ret;
}
)";

/// Enough to reach every multiprocessor of the largest card.
constexpr unsigned blocks = 4096;
constexpr unsigned threads = 256;

}  // namespace

void run_probe_kernel(int ordinal) {
  const Library cuda("libcuda.so.1");
  int device = 0;
  void* context = nullptr;
  cuda.require("cuDeviceGet", &device, ordinal);
  cuda.require("cuDevicePrimaryCtxRetain", &context, device);
  cuda.require("cuCtxSetCurrent", context);
  void* module = nullptr;
  void* kernel = nullptr;
  cuda.require("cuModuleLoadData", &module, kernel_ptx);
  cuda.require("cuModuleGetFunction", &kernel, module, "probe");

  std::vector<std::uint32_t> words(std::size_t{blocks} * threads);
  const std::size_t bytes = words.size() * sizeof(std::uint32_t);
  std::uint64_t out = 0;
  cuda.require("cuMemAlloc_v2", &out, bytes);
  // New each time, so that what an earlier probe left in memory cannot pass.
  std::random_device random;
  std::uint32_t factor = random() | 1U;
  std::uint32_t seed = random();
  std::array<void*, 3> parameters{&out, &factor, &seed};
  cuda.require("cuLaunchKernel", kernel, blocks, 1U, 1U, threads, 1U, 1U, 0U, static_cast<void*>(nullptr),
               parameters.data(), static_cast<void**>(nullptr));
  cuda.require("cuCtxSynchronize");
  cuda.require("cuMemcpyDtoH_v2", static_cast<void*>(words.data()), out, bytes);
  for (std::uint32_t i = 0; i < words.size(); ++i) {
    if (words[i] != i * factor + seed) {
      throw std::runtime_error(formatted("a kernel gave a wrong result, first at word {}", i));
    }
  }
}

}  // namespace gpumatrix::worker

#include "core/binary/nvidia_libraries.hpp"

#include <array>

#include "core/text/format.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {
namespace {

using namespace std::string_view_literals;

// clang-format off
constexpr std::array library_stems{
    "cublas"sv, "cublaslt"sv, "cublasmp"sv, "cudadevrt"sv, "cudart"sv, "cudensitymat"sv, "cudss"sv,
    "cufft"sv, "cufftmp"sv, "cufftw"sv, "cufile"sv, "cupti"sv, "curand"sv, "cusolver"sv, "cusolvermg"sv,
    "cusolvermp"sv, "cusparse"sv, "cusparselt"sv, "custatevec"sv, "cutensor"sv, "cutensormg"sv, "cutensormp"sv,
    "cutensornet"sv,
    "nccl"sv, "nvblas"sv, "nvcomp"sv, "nvfatbin"sv, "nvjitlink"sv, "nvjpeg"sv, "nvjpeg2k"sv, "nvperf_host"sv,
    "nvperf_target"sv, "nvrtc"sv, "nvrtc-builtins"sv, "nvshmem_device"sv, "nvshmem_host"sv, "nvtiff"sv, "nvvm"sv,
    "nppc"sv, "nppial"sv, "nppicc"sv, "nppicom"sv, "nppidei"sv, "nppif"sv, "nppig"sv, "nppim"sv, "nppist"sv,
    "nppisu"sv, "nppitc"sv, "npps"sv,
    "cudnn"sv, "cudnn_adv"sv, "cudnn_adv_infer"sv, "cudnn_adv_train"sv, "cudnn_cnn"sv, "cudnn_cnn_infer"sv,
    "cudnn_cnn_train"sv, "cudnn_engines_precompiled"sv, "cudnn_engines_runtime_compiled"sv, "cudnn_graph"sv,
    "cudnn_heuristic"sv, "cudnn_ops"sv, "cudnn_ops_infer"sv, "cudnn_ops_train"sv,
    "nvinfer"sv};
// clang-format on

/// A library's name, split into the part that identifies the library and the rest.
struct LibraryName {
  /// For example "cublaslt", in lower case and without "lib".
  std::string stem;
  /// For a shared library, the text after ".so." or, on Windows, after "64_". It starts with the version.
  std::string version;
};

LibraryName parse_library_name(std::string_view name) {
  const std::string lowered = lower(name);
  std::string_view stem = std::string_view(lowered).substr(0, lowered.find('.'));
  // A hash or a version after a dash is not part of the name, but a word is, as in libnccl-net.so.
  if (const std::size_t dash = stem.find('-');
      dash != std::string_view::npos &&
      stem.find_first_not_of("-0123456789abcdef", dash) == std::string_view::npos) {
    stem = stem.substr(0, dash);
  }
  std::string_view version;
  if (const std::size_t mark = stem.find("64_");
      lowered.ends_with(".dll") && mark != std::string_view::npos) {
    version = stem.substr(mark + "64_"sv.size());
    stem = stem.substr(0, mark);
  } else if (const std::size_t suffix = lowered.find(".so."); suffix != std::string::npos) {
    version = std::string_view(lowered).substr(suffix + ".so."sv.size());
  }
  consume_prefix(stem, "lib");
  return {.stem = std::string(stem.substr(0, stem.find("_static"))), .version = std::string(version)};
}

bool has_library_extension(std::string_view name) {
  const std::string lowered = lower(name);
  return lowered.contains(".so") || lowered.ends_with(".dll") || lowered.ends_with(".a") ||
         lowered.ends_with(".lib");
}

}  // namespace

bool is_nvidia_library(std::string_view name) {
  const std::string stem = parse_library_name(name).stem;
  // TensorRT's names can end with a version or an arch, as in nvinfer_10.dll.
  return has_library_extension(name) && (contains(library_stems, stem) || stem.starts_with("nvinfer_"));
}

bool is_driver_library(std::string_view name) {
  // auditwheel inserts a dash and eight hex digits before ".so".
  constexpr std::size_t hash_bytes = 9;
  if (equal_ignoring_case(name, "nvcuda.dll")) {
    return true;
  }
  const std::size_t suffix = name.find(".so");
  if (suffix == std::string_view::npos) {
    return false;
  }
  std::string_view stem = name.substr(0, suffix);
  if (const std::size_t dash = stem.find_last_not_of("0123456789abcdef");
      dash != std::string_view::npos && stem[dash] == '-' && stem.size() - dash == hash_bytes) {
    stem = stem.substr(0, dash);
  }
  return stem == "libcuda" || stem == "libnvidia-ml" || stem == "libnvidia-ptxjitcompiler";
}

std::optional<CudaVersion> cuda_runtime_version(std::string_view name) {
  const LibraryName library = parse_library_name(name);
  const Strings parts = split(library.version, ".");
  if (library.stem != "cudart" || parts.empty()) {
    return std::nullopt;
  }
  // Windows writes 10.2 as 102 and 11.0 as 110. From CUDA 11 on, all releases of one major share a runtime.
  const std::string& number = parts.front();
  if (number.size() == 3) {
    return CudaVersion::parse(formatted("{}.{}", number.substr(0, 2), number.substr(2)));
  }
  return CudaVersion::parse(number == "10" && parts.size() > 1 ? "10." + parts[1] : number + ".0");
}

}  // namespace gpumatrix

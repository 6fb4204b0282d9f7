gpumatrix_library(core_cuda
  SOURCES
    arch.cpp arch_advice.cpp arch_flags.cpp arch_list.cpp compatibility.cpp driver_support.cpp error_codes.cpp
    gpu_facts.cpp gpu_selector.cpp host.cpp nvcc_flags.cpp promise.cpp toolkit_facts.cpp version.cpp windows_drivers.cpp
  PUBLIC core_text)

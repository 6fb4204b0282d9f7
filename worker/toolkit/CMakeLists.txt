gpumatrix_library(worker_toolkit
  SOURCES
    compiler_script.cpp compilers.cpp library_index.cpp nvcc_script.cpp nvprune.cpp packages.cpp provisioner.cpp
    ptxas.cpp registry.cpp search.cpp toolkit.cpp view.cpp
  PUBLIC core_protocol core_process core_prune
  PRIVATE core_log)

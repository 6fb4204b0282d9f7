gpumatrix_library(worker_toolkit
  SOURCES compilers.cpp search.cpp toolkit.cpp view.cpp
  PUBLIC core_protocol worker_process
  PRIVATE core_log)

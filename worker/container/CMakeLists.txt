gpumatrix_library(worker_container
  SOURCES engine.cpp host_files.cpp
  PUBLIC core_process worker_limits
  PRIVATE core_log)

gpumatrix_library(worker_limits
  SOURCES cgroup.cpp job_cgroup.cpp
  PUBLIC core_protocol
  PRIVATE core_process)

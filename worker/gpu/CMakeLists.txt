gpumatrix_library(worker_gpu
  SOURCES driver.cpp gpu_locks.cpp probe.cpp
  PUBLIC core_protocol worker_process
  PRIVATE ${CMAKE_DL_LIBS})

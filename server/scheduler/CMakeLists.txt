gpumatrix_library(server_scheduler
  SOURCES dispatch.cpp queue.cpp scheduler.cpp waiting_status.cpp worker_registry.cpp
  PUBLIC core_protocol)

gpumatrix_library(server_scheduler
  SOURCES dispatch.cpp job_life_cycle.cpp queue.cpp scheduler.cpp waiting_status.cpp worker_registry.cpp
  PUBLIC core_protocol)

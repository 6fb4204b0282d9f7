gpumatrix_library(server_scheduler SOURCES dispatch.cpp queue.cpp roster.cpp scheduler.cpp PUBLIC core_protocol)

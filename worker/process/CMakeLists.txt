gpumatrix_library(worker_process SOURCES environment.cpp git.cpp process.cpp PUBLIC core_files core_matrix)

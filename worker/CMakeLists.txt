add_subdirectory(container)
add_subdirectory(gpu)
add_subdirectory(isolation)
add_subdirectory(limits)
add_subdirectory(toolkit)
add_subdirectory(trace)
add_subdirectory(suite)
add_subdirectory(steps)

gpumatrix_library(worker
  SOURCES attempt.cpp job_host.cpp local_job.cpp machine.cpp server_link.cpp work_folder.cpp worker.cpp
  PUBLIC worker_gpu worker_steps
  PRIVATE core_log)
target_compile_definitions(worker PUBLIC GPUMATRIX_VERSION="${PROJECT_VERSION}")

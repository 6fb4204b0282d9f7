gpumatrix_library(worker_steps
  SOURCES
    artifacts.cpp attempt_link.cpp build_job.cpp build_key.cpp cell_job.cpp compile_cache.cpp container_task.cpp
    guest.cpp job.cpp job_environment.cpp log_stream.cpp outcome.cpp prune.cpp read_watch.cpp source.cpp task.cpp
    test_report.cpp
  PUBLIC net worker_container worker_gpu worker_isolation worker_toolkit
  PRIVATE core_log dep::xml)
target_compile_definitions(worker_steps PRIVATE GPUMATRIX_VERSION="${PROJECT_VERSION}")

gpumatrix_library(worker_steps
  SOURCES
    artifacts.cpp attempt_link.cpp build_job.cpp build_key.cpp build_phases.cpp compile_cache.cpp
    container_executor.cpp containers.cpp error_line.cpp execution.cpp explanation.cpp forced_jit.cpp guest.cpp
    host_executor.cpp inventory_file.cpp job.cpp job_environment.cpp job_phases.cpp junit_reader.cpp log_stream.cpp
    prune.cpp result.cpp shell.cpp source.cpp status.cpp test_job.cpp test_outputs.cpp test_report.cpp xml_chunks.cpp
  PUBLIC net worker_container worker_gpu worker_isolation worker_limits worker_suite worker_toolkit worker_trace
  PRIVATE core_log core_source dep::xml)
target_compile_definitions(worker_steps PRIVATE GPUMATRIX_VERSION="${PROJECT_VERSION}")

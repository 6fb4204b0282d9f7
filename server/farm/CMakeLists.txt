gpumatrix_library(server_farm
  SOURCES
    build_cache.cpp case_failures.cpp causes.cpp changes.cpp completion.cpp coverage.cpp farm.cpp farm_runs.cpp
    farm_workers.cpp fleet.cpp job_inputs.cpp job_view.cpp labels.cpp manifest.cpp matrices.cpp open_jobs.cpp
    results.cpp retention.cpp retry_plan.cpp run_operations.cpp shards.cpp submission.cpp suites.cpp tested.cpp
    token_changes.cpp verdict.cpp worker_input.cpp
  PUBLIC server_kernels server_projects server_scheduler server_store
  PRIVATE core_log)

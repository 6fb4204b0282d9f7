gpumatrix_library(server_api
  SOURCES
    access.cpp admin_routes.cpp api.cpp badge.cpp blob_bodies.cpp call.cpp credentials.cpp fleet_routes.cpp
    job_routes.cpp kernel_routes.cpp matrix_routes.cpp metrics.cpp pages.cpp project_routes.cpp public_access.cpp
    run_feed.cpp run_routes.cpp run_snapshot.cpp scope.cpp session_routes.cpp streams.cpp test_routes.cpp
    watched_runs.cpp worker_routes.cpp
  PUBLIC net server_launch server_notify
  PRIVATE core_log dep::xml web)
target_compile_definitions(server_api PRIVATE GPUMATRIX_VERSION="${PROJECT_VERSION}")

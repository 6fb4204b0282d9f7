gpumatrix_library(server_api
  SOURCES
    access.cpp api.cpp blob_bodies.cpp call.cpp fleet_routes.cpp matrix_routes.cpp pages.cpp run_routes.cpp streams.cpp
    worker_routes.cpp
  PUBLIC net server_farm
  PRIVATE core_log web)

gpumatrix_library(server_store
  SOURCES
    actions.cpp attempts.cpp backup.cpp blobs.cpp builds.cpp case_summary.cpp database.cpp history.cpp job_rows.cpp
    jobs.cpp launches.cpp matrices.cpp outbox.cpp runs.cpp schema.cpp store.cpp test_cases.cpp tokens.cpp
    usage.cpp
  PUBLIC server_scheduler
  PRIVATE core_log dep::sqlite nlohmann_json::nlohmann_json)

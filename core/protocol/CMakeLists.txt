gpumatrix_library(core_protocol
  SOURCES
    caveats.cpp check_report.cpp client_json.cpp client_messages.cpp coverage_messages.cpp json_text.cpp junit.cpp
    kernel_messages.cpp repository.cpp requirements.cpp states.cpp stored_inventory.cpp worker_json.cpp
    worker_messages.cpp
  PUBLIC core_binary_diff core_diagnosis core_files core_matrix
  PRIVATE dep::compression dep::xml nlohmann_json::nlohmann_json)

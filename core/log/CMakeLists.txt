gpumatrix_library(core_log SOURCES log.cpp PUBLIC core_text PRIVATE Threads::Threads)
target_include_directories(core_log SYSTEM PRIVATE ${SPDLOG_INCLUDE_DIR})
target_compile_definitions(core_log PRIVATE FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL)

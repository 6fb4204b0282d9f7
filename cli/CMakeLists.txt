add_subdirectory(support)
add_subdirectory(render)
add_subdirectory(flags)
add_subdirectory(client)
add_subdirectory(starter)

gpumatrix_library(cli
  SOURCES
    actions.cpp archs.cpp artifacts.cpp audit.cpp backup.cpp cancel.cpp check.cpp completion.cpp diagnose.cpp diff.cpp
    doctor.cpp drain.cpp gpus.cpp init.cpp kernels.cpp logs.cpp matrices.cpp projects.cpp prune.cpp release.cpp
    reproduce.cpp retry.cpp run.cpp server.cpp status.cpp submit.cpp tests.cpp token.cpp toolkits.cpp usage.cpp
    worker.cpp workers.cpp
  PUBLIC cli_client cli_starter server worker
  PRIVATE CLI11::CLI11 core_log nlohmann_json::nlohmann_json)

add_executable(gpumatrix main.cpp old_glibc.cpp)
gpumatrix_target(gpumatrix)
target_link_libraries(gpumatrix PRIVATE cli)
target_link_options(gpumatrix PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
set_target_properties(gpumatrix PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

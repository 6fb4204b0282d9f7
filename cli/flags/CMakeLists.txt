gpumatrix_library(cli_flags
  SOURCES machine_flags.cpp promise_flags.cpp quantities.cpp run_flags.cpp server_flags.cpp
  PUBLIC cli_support net worker)

gpumatrix_library(server_projects
  SOURCES admission.cpp settings.cpp
  PUBLIC core_protocol)

gpumatrix_library(net
  SOURCES api_client.cpp http.cpp http_client.cpp http_server.cpp url.cpp
  PUBLIC core_protocol
  PRIVATE core_log dep::url)

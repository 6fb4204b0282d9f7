gpumatrix_library(server_store
  SOURCES attempts.cpp blobs.cpp database.cpp matrices.cpp runs.cpp schema.cpp store.cpp tokens.cpp
  PUBLIC server_scheduler
  PRIVATE dep::sqlite)

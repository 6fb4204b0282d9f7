# The layers, from the bottom up: rewriting one binary, verifying the result, and pruning files, wheels and folders.
add_subdirectory(rewrite)
add_subdirectory(verify)
gpumatrix_library(core_prune
  SOURCES
    binary_pruner.cpp generations.cpp path_pruner.cpp promise_policy.cpp ptx_only_policy.cpp report.cpp wheel_names.cpp
    wheel_rewriter.cpp zip_writer.cpp
  PUBLIC core_binary_audit core_prune_verify
  PRIVATE dep::archive)

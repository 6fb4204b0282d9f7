gpumatrix_library(core_prune_verify SOURCES comparison.cpp verify.cpp verify_elf.cpp PUBLIC core_prune_rewrite)

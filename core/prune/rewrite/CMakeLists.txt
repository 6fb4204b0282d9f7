gpumatrix_library(core_prune_rewrite
  SOURCES
    archive_index.cpp code_references.cpp edits.cpp elf_references.cpp elf_shrink.cpp packing.cpp rewrite.cpp
    segments.cpp
  PUBLIC core_binary)

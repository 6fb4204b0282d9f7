gpumatrix_library(core_binary_audit
  SOURCES
    alternatives.cpp arch_fallbacks.cpp combine.cpp device_audit.cpp file_audit.cpp file_set.cpp findings.cpp gate.cpp
    kernel_findings.cpp load_checks.cpp origins.cpp path_audit.cpp prune_plan.cpp rehearsal.cpp repackaging.cpp
  PUBLIC core_binary_kernels core_binary_package)

gpumatrix_library(cli_render
  SOURCES
    analysis.cpp annotations.cpp audit_report.cpp diagnosis_report.cpp diff_report.cpp kernel_report.cpp machine.cpp
    markdown.cpp outcome.cpp progress.cpp prune_report.cpp release_report.cpp report.cpp summary.cpp table.cpp
  PUBLIC cli_support core_prune
  PRIVATE nlohmann_json::nlohmann_json)

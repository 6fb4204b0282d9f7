gpumatrix_library(core_matrix
  SOURCES
    axes.cpp budget.cpp check.cpp check_promise.cpp condition.cpp coverage.cpp
    entry_reader.cpp fields.cpp finding.cpp growth_budget.cpp matrix.cpp needs.cpp node.cpp placeholders.cpp
    plan.cpp pool_reader.cpp rows.cpp script.cpp shell_scanner.cpp suite_reader.cpp test_reader.cpp value_reader.cpp yaml.cpp
  PUBLIC core_cuda
  PRIVATE dep::yaml)

# The scripts that run inside a job are embedded in the program as string literals.
set(scripts ${CMAKE_CURRENT_SOURCE_DIR}/runner.sh ${CMAKE_CURRENT_SOURCE_DIR}/gpumatrix_pytest.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script IN LISTS scripts)
  cmake_path(GET script FILENAME name)
  file(READ ${script} text)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"script(@text@)script\"\n" @ONLY)
endforeach()

gpumatrix_library(worker_suite
  SOURCES case_ledger.cpp runner_folder.cpp sanitizer.cpp
  PUBLIC core_protocol core_process
  PRIVATE dep::xml)
target_include_directories(worker_suite PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

find_package(GTest REQUIRED)
include(GoogleTest)

set(GPUMATRIX_TEST_TOOLKIT "" CACHE PATH "A CUDA toolkit with nvprune and cuobjdump, for the tests that compile")

# Tests take longer to compile than to run, so they are built without optimization.
string(REPLACE "-O2" "-O0" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
gpumatrix_precompile(test_headers ${standard_headers} <gmock/gmock.h> <nlohmann/json.hpp>)
target_link_libraries(test_headers PRIVATE GTest::gmock nlohmann_json::nlohmann_json)

# The fake driver is one library that stands in for both libcuda.so.1 and libnvidia-ml.so.1.
add_library(fake_driver MODULE fake_driver/fake_driver.cpp)
gpumatrix_target(fake_driver)
# The real driver has no function type information for UBSan to check calls against, so the fake has none either.
target_compile_options(fake_driver PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
target_link_options(fake_driver PRIVATE LINKER:-soname,libcuda.so.1)
set_target_properties(fake_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY fake_driver OUTPUT_NAME cuda SUFFIX .so.1 DISABLE_PRECOMPILE_HEADERS ON)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake_driver)
file(CREATE_LINK libcuda.so.1 ${CMAKE_CURRENT_BINARY_DIR}/fake_driver/libnvidia-ml.so.1 SYMBOLIC)

# The launch program goes into the fake driver's folder, because sandboxed tests can see that folder.
add_executable(launch support/launch.cpp)
gpumatrix_target(launch)
target_link_libraries(launch PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(launch PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
set_target_properties(launch PROPERTIES RUNTIME_OUTPUT_DIRECTORY fake_driver DISABLE_PRECOMPILE_HEADERS ON)

gpumatrix_library(test_support
  SOURCES support/farm.cpp support/fixtures.cpp support/main.cpp support/program.cpp support/relay.cpp
  PUBLIC cli GTest::gmock nlohmann_json::nlohmann_json)
target_compile_definitions(test_support PRIVATE
  PROGRAM_PATH="$<TARGET_FILE:gpumatrix>"
  SOURCE_PATH="${PROJECT_SOURCE_DIR}"
  FAKE_DRIVER_PATH="$<TARGET_FILE_DIR:fake_driver>"
  TEST_TOOLKIT_PATH="${GPUMATRIX_TEST_TOOLKIT}")

function(gpumatrix_tests name)
  add_executable(${name} ${ARGN})
  gpumatrix_target(${name})
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(${name} gpumatrix fake_driver launch)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600 LABELS ${name})
endfunction()

gpumatrix_tests(unit_tests
  cli/client/snapshot_test.cpp
  cli/starter/recipe_test.cpp
  core/binary/audit_test.cpp
  core/binary/diff_test.cpp
  core/binary/file_set_test.cpp
  core/binary/formats_test.cpp
  core/binary/kernel_findings_test.cpp
  core/binary/kernel_readers_test.cpp
  core/binary/rehearsal_test.cpp
  core/binary/walk_test.cpp
  core/cuda/arch_advice_test.cpp
  core/cuda/arch_list_test.cpp
  core/cuda/compatibility_test.cpp
  core/cuda/driver_support_test.cpp
  core/cuda/facts_test.cpp
  core/diagnosis/diagnosis_test.cpp
  core/files/cache_test.cpp
  core/files/tar_test.cpp
  core/files/tree_test.cpp
  core/matrix/check_promise_test.cpp
  core/matrix/check_test.cpp
  core/matrix/matrix_test.cpp
  core/matrix/needs_test.cpp
  core/matrix/plan_test.cpp
  core/matrix/script_test.cpp
  core/matrix/suite_test.cpp
  core/process/process_test.cpp
  core/protocol/json_test.cpp
  core/protocol/junit_test.cpp
  core/protocol/protocol_test.cpp
  core/prune/layout_test.cpp
  core/prune/names_test.cpp
  core/prune/rewrite_test.cpp
  core/source/git_needs_test.cpp
  core/text/text_test.cpp
  fuzz/property_test.cpp
  net/http_rules_test.cpp
  server/farm/analysis_test.cpp
  server/farm/farm_test.cpp
  server/farm/fleet_test.cpp
  server/farm/graph_test.cpp
  server/farm/suites_test.cpp
  server/farm/tested_test.cpp
  server/farm/verdict_test.cpp
  server/kernels/kernels_test.cpp
  server/launch/launch_test.cpp
  server/notify/status_run_test.cpp
  server/projects/projects_test.cpp
  server/scheduler/graph_test.cpp
  server/scheduler/scheduler_test.cpp
  server/scheduler/sharing_test.cpp
  server/store/base_run_test.cpp
  server/store/store_test.cpp
  server/store/usage_test.cpp
  worker/isolation/isolation_test.cpp
  worker/limits/cgroup_test.cpp
  worker/local_job_test.cpp
  worker/steps/error_line_test.cpp
  worker/steps/forced_jit_test.cpp
  worker/steps/job_environment_test.cpp
  worker/steps/status_test.cpp
  worker/steps/artifacts_test.cpp
  worker/steps/test_outputs_test.cpp
  worker/steps/test_report_test.cpp
  worker/suite/suite_test.cpp
  worker/toolkit/packages_test.cpp
  worker/toolkit/registry_test.cpp
  worker/trace/tracer_image_test.cpp)
target_link_libraries(unit_tests PRIVATE fuzz_targets)

gpumatrix_tests(e2e_tests
  e2e/analysis_test.cpp
  e2e/api_test.cpp
  e2e/audit_test.cpp
  e2e/build_test.cpp
  e2e/cache_test.cpp
  e2e/chaos_test.cpp
  e2e/ci_test.cpp
  e2e/compilers_test.cpp
  e2e/diagnose_test.cpp
  e2e/farm_test.cpp
  e2e/faults_test.cpp
  e2e/git_test.cpp
  e2e/incidents_test.cpp
  e2e/isolation_test.cpp
  e2e/kernels_test.cpp
  e2e/limits_test.cpp
  e2e/notify_test.cpp
  e2e/outside_tools_test.cpp
  e2e/pipeline_test.cpp
  e2e/projects_test.cpp
  e2e/prune_test.cpp
  e2e/reproduce_test.cpp
  e2e/run_test.cpp
  e2e/shipped_files_test.cpp
  e2e/suites_test.cpp
  e2e/teams_test.cpp
  e2e/tls_test.cpp
  e2e/trace_test.cpp
  e2e/transfer_test.cpp)

gpumatrix_tests(simulation_tests
  simulation/checker.cpp
  simulation/machine.cpp
  simulation/simulation_test.cpp
  simulation/world.cpp)
target_compile_options(simulation_tests PRIVATE -O1)
set_target_properties(simulation_tests PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

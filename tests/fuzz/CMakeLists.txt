gpumatrix_library(fuzz_targets SOURCES targets.cpp PUBLIC core_binary_diff core_diagnosis core_matrix core_prune)

# The entry point is always compiled, so that it is linted, but it is linked only in builds with libFuzzer.
add_library(fuzzer_entry OBJECT fuzzer.cpp)
gpumatrix_target(fuzzer_entry)

if(GPUMATRIX_FUZZ)
  add_executable(fuzzer $<TARGET_OBJECTS:fuzzer_entry>)
  target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()

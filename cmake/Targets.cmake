# Settings that every target of this project shares.

function(gpumatrix_flags name)
  target_compile_options(${name} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wnon-virtual-dtor
    # Designated initializers leave fields at their defaults on purpose.
    -Wno-missing-field-initializers
    # GCC 12 reports overlaps and overruns inside std::string that cannot happen (GCC bug 105329).
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-stringop-overflow -Wno-stringop-overread>
    -ffunction-sections -fdata-sections)
endfunction()

function(gpumatrix_target name)
  gpumatrix_flags(${name})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_precompile_headers(${name} REUSE_FROM ${precompiled})
  set_property(GLOBAL APPEND PROPERTY GPUMATRIX_TARGETS ${name})
endfunction()

# gpumatrix_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...])
function(gpumatrix_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  gpumatrix_target(${name})
endfunction()

# Most of the time of compiling a small file goes to these.
set(standard_headers
  <algorithm> <array> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span>
  <string> <thread> <variant> <vector>)

# gpumatrix_precompile(NAME header...) serves the targets that are defined after it, in this folder and below.
function(gpumatrix_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  gpumatrix_flags(${name})
  target_precompile_headers(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RELEASE_FLAGS "${CMAKE_CXX_FLAGS_RELEASE}")
  set_property(GLOBAL APPEND PROPERTY GPUMATRIX_PRECOMPILED ${name})
  set(precompiled ${name} PARENT_SCOPE)
endfunction()

# Settings that every target of this project shares.

function(gpumatrix_target name)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wnon-virtual-dtor
    # Designated initializers leave fields at their defaults on purpose.
    -Wno-missing-field-initializers
    # GCC 12 reports overlaps inside std::string that cannot happen (GCC bug 105329).
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    -ffunction-sections -fdata-sections)
  set_property(GLOBAL APPEND PROPERTY GPUMATRIX_TARGETS ${name})
endfunction()

# gpumatrix_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...])
function(gpumatrix_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  gpumatrix_target(${name})
endfunction()

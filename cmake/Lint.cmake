# The `lint` target runs clang-format, shellcheck, flake8 and clang-tidy. clang-tidy checks a file again only when its
# object file has been rebuilt, that is, when the file or one of its headers has changed. The `format` target
# reformats the sources in place.

find_program(CLANG_FORMAT clang-format-19 REQUIRED)
find_program(CLANG_TIDY NAMES clang-tidy-22 clang-tidy-19 REQUIRED)
find_program(SHELLCHECK shellcheck REQUIRED)
find_program(FLAKE8 flake8 REQUIRED)

set(patterns)
foreach(folder cli core net server tests web worker)
  list(APPEND patterns ${folder}/*.cpp ${folder}/*.hpp)
endforeach()
file(GLOB_RECURSE formatted CONFIGURE_DEPENDS ${patterns})
list(FILTER formatted EXCLUDE REGEX /tests/corpus/)
file(GLOB examples CONFIGURE_DEPENDS examples/*/*.cpp examples/*/*.hpp examples/*/*.cu tests/bench/lib/*.cu)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS scripts/* docker/debian/* tests/bench/audit tests/bench/dashboard
  tests/bench/diagnose tests/bench/prune worker/suite/*.sh tests/system/support/run-aarch64 packaging/*.sh .ci/run)
file(GLOB python LIST_DIRECTORIES false CONFIGURE_DEPENDS tests/bench/* tests/bench/lib/*.py packaging/*.py
  worker/suite/*.py  examples/pipeline/*.py examples/pipeline/*/*.py examples/pipeline/src/*/*.py)
list(REMOVE_ITEM python ${scripts})
set(tidy_configs ${PROJECT_SOURCE_DIR}/.clang-tidy ${PROJECT_SOURCE_DIR}/tests/.clang-tidy)

# clang-tidy cannot read GCC's precompiled headers, so build Clang versions next to them, where clang-tidy finds them.
file(REAL_PATH ${CLANG_TIDY} tidy_file)
cmake_path(REPLACE_FILENAME tidy_file clang++ OUTPUT_VARIABLE tidy_compiler)
set(tidy_headers)
get_property(bundles GLOBAL PROPERTY GPUMATRIX_PRECOMPILED)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_BUILD_TYPE STREQUAL Release)
  foreach(bundle IN LISTS bundles)
    get_target_property(binary_dir ${bundle} BINARY_DIR)
    get_target_property(flags ${bundle} RELEASE_FLAGS)
    separate_arguments(flags)
    set(header ${binary_dir}/CMakeFiles/${bundle}.dir/cmake_pch.hxx)
    add_custom_command(OUTPUT ${header}.pch
      COMMAND ${tidy_compiler} -std=c++${CMAKE_CXX_STANDARD} ${flags} "$<TARGET_PROPERTY:${bundle},COMPILE_OPTIONS>"
        -w -fpch-instantiate-templates -x c++-header ${header} -o ${header}.pch
      DEPENDS ${header}.gch ${tidy_file}
      COMMENT "Precompiling ${bundle} for clang-tidy"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND tidy_headers ${header}.pch)
  endforeach()
endif()

set(stamps)
get_property(targets GLOBAL PROPERTY GPUMATRIX_TARGETS)
foreach(target IN LISTS targets)
  get_target_property(sources ${target} SOURCES)
  get_target_property(source_dir ${target} SOURCE_DIR)
  get_target_property(binary_dir ${target} BINARY_DIR)
  foreach(source IN LISTS sources)
    set(object ${binary_dir}/CMakeFiles/${target}.dir/${source}.o)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source_dir}/${source})
    add_custom_command(OUTPUT ${object}.tidied
      COMMAND ${CLANG_TIDY} -p ${PROJECT_BINARY_DIR} --quiet --extra-arg=-fno-caret-diagnostics ${source_dir}/${source}
      COMMAND ${CMAKE_COMMAND} -E touch ${object}.tidied
      DEPENDS ${object} ${tidy_configs} ${tidy_headers}
      COMMENT "Tidying ${name}"
      VERBATIM)
    list(APPEND stamps ${object}.tidied)
  endforeach()
endforeach()

add_custom_target(lint_text
  COMMAND ${CLANG_FORMAT} --dry-run --Werror ${formatted} ${examples}
  COMMAND ${SHELLCHECK} --external-sources ${scripts}
  COMMAND ${FLAKE8} ${python}
  COMMAND ${CLANG_TIDY} --quiet examples/blur/selftest.cpp -- -std=c++14 -Wall -Wextra -Wconversion
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Checking the format, the scripts and the examples"
  VERBATIM)
add_custom_target(lint DEPENDS ${stamps})
add_dependencies(lint lint_text ${targets})

add_custom_target(format COMMAND ${CLANG_FORMAT} -i ${formatted} ${examples} VERBATIM)

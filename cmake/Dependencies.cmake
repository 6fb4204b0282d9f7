# Third-party libraries. Static archives are preferred, so that the program needs only glibc at run time.

find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_path(SPDLOG_INCLUDE_DIR spdlog/spdlog.h REQUIRED)

# static_dependency(NAME HEADER LIBRARY...) defines the target dep::NAME.
function(static_dependency name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(dep::${name} INTERFACE IMPORTED)
  target_include_directories(dep::${name} INTERFACE ${${name}_INCLUDE_DIR})
  foreach(library IN LISTS ARGN)
    find_library(${library}_LIBRARY NAMES lib${library}.a ${library} REQUIRED)
    target_link_libraries(dep::${name} INTERFACE ${${library}_LIBRARY})
  endforeach()
  target_link_libraries(dep::${name} INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

static_dependency(archive archive.h archive nettle acl lzma zstd lz4 bz2 z)
# The archive drags in its xar format, which we never call and which would need libxml2 and ICU.
target_link_options(dep::archive INTERFACE LINKER:--gc-sections)
static_dependency(compression zstd.h zstd lz4)
static_dependency(crypto openssl/evp.h crypto)
static_dependency(sqlite sqlite3.h sqlite3)
static_dependency(tls openssl/ssl.h ssl crypto)
static_dependency(url boost/url.hpp boost_url)
static_dependency(xml pugixml.hpp pugixml)
static_dependency(yaml yaml-cpp/yaml.h yaml-cpp)

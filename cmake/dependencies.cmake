# Everything here is header-only or a static archive. scripts/setup installs it all.

find_package(Threads REQUIRED)

# Defines deps::NAME from the folder that holds HEADER.
function(gtime_header_library name header)
  cmake_parse_arguments(ARG "" "" "DEFINES;HINTS" ${ARGN})
  find_path(GTIME_${name}_INCLUDE_DIR ${header} HINTS ${ARG_HINTS} REQUIRED)
  add_library(deps::${name} INTERFACE IMPORTED)
  target_include_directories(deps::${name} INTERFACE ${GTIME_${name}_INCLUDE_DIR})
  target_compile_definitions(deps::${name} INTERFACE ${ARG_DEFINES})
endfunction()

gtime_header_library(cli11 CLI/CLI.hpp)
gtime_header_library(fmt fmt/format.h DEFINES FMT_HEADER_ONLY)
gtime_header_library(json nlohmann/json.hpp)
gtime_header_library(msgpack msgpack.hpp DEFINES MSGPACK_NO_BOOST)
gtime_header_library(xxhash xxhash.h DEFINES XXH_INLINE_ALL)
gtime_header_library(cuda_headers cuda.h
  HINTS $ENV{CUDA_HOME}/include $ENV{CUDA_PATH}/include /usr/local/cuda/include)

# conda-forge's GCC keeps its libiberty beside libgcc.
find_library(GTIME_IBERTY_LIBRARY libiberty.a HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
add_library(deps::iberty STATIC IMPORTED)
set_target_properties(deps::iberty PROPERTIES IMPORTED_LOCATION ${GTIME_IBERTY_LIBRARY})

if(GTIME_BUILD_TESTS)
  find_package(GTest REQUIRED)
endif()

# Everything here is header-only or, where there is one, a static archive. scripts/setup installs it all.

find_package(Threads REQUIRED)

# Stops unless VARIABLE was found, with the command that installs the libraries of scripts/setup's table.
function(gtime_require variable what)
  if(${variable})
    return()
  endif()
  file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/lib/dependencies.sh packages REGEX "[|] build +[|] toolchain|^LLVM")
  list(TRANSFORM packages REPLACE "^.*[|] ([^ /|]+)[^|]*[|][^|]*$" "\\1")
  list(JOIN packages " " packages)
  message(FATAL_ERROR "${what} is missing. On Debian or Ubuntu, run\n"
    "  sudo apt-get install ${packages}\n"
    "Elsewhere or without root, run scripts/package in a clone, and install what it makes.")
endfunction()

# Defines deps::NAME from the folder that holds HEADER. The installation finds the licences by
# the files in GTIME_THIRD_PARTY_FILES.
function(gtime_header_library name header)
  cmake_parse_arguments(ARG "" "" "DEFINES" ${ARGN})
  find_path(GTIME_${name}_INCLUDE_DIR ${header})
  gtime_require(GTIME_${name}_INCLUDE_DIR ${header})
  set_property(GLOBAL APPEND PROPERTY GTIME_THIRD_PARTY_FILES ${GTIME_${name}_INCLUDE_DIR}/${header})
  add_library(deps::${name} INTERFACE IMPORTED)
  target_include_directories(deps::${name} INTERFACE ${GTIME_${name}_INCLUDE_DIR})
  target_compile_definitions(deps::${name} INTERFACE ${ARG_DEFINES})
endfunction()

gtime_header_library(cli11 CLI/CLI.hpp)
gtime_header_library(fmt fmt/format.h)
set(fmt_source ${PROJECT_BINARY_DIR}/fmt.cpp)
file(CONFIGURE OUTPUT ${fmt_source} CONTENT "#include <fmt/format.h>\n")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Compiled once, and not for six seconds in every target. Distributions ship neither its sources
  # nor an archive, but these flags make GCC emit all that its headers define.
  add_library(gtime_fmt STATIC ${fmt_source})
  target_include_directories(gtime_fmt SYSTEM PRIVATE ${GTIME_fmt_INCLUDE_DIR})
  target_compile_options(gtime_fmt PRIVATE -DFMT_HEADER_ONLY -fkeep-inline-functions -fno-inline
                         $<$<CONFIG:Release>:-O1>)
  target_link_libraries(deps::fmt INTERFACE gtime_fmt)
else()
  target_compile_definitions(deps::fmt INTERFACE FMT_HEADER_ONLY)
endif()
gtime_header_library(json nlohmann/json.hpp)
gtime_header_library(msgpack msgpack.hpp DEFINES MSGPACK_NO_BOOST)
gtime_header_library(xxhash xxhash.h DEFINES XXH_INLINE_ALL)

# Defines deps::NAME from the archive libNAME.a and the folder that holds HEADER.
function(gtime_static_library name header)
  gtime_header_library(${name} ${header})
  find_library(GTIME_${name}_LIBRARY lib${name}.a)
  gtime_require(GTIME_${name}_LIBRARY lib${name}.a)
  # A target of its own, so that CMake puts it before what it needs.
  add_library(deps::lib${name} UNKNOWN IMPORTED)
  set_target_properties(deps::lib${name} PROPERTIES IMPORTED_LOCATION ${GTIME_${name}_LIBRARY})
  target_link_libraries(deps::lib${name} INTERFACE ${ARGN})
  target_link_libraries(deps::${name} INTERFACE deps::lib${name})
endfunction()

gtime_static_library(lz4 lz4.h)
gtime_static_library(z zlib.h)
target_compile_definitions(deps::z INTERFACE ZLIB_CONST)
gtime_static_library(zstd zstd.h)
gtime_static_library(elf gelf.h deps::z deps::zstd)
# conda-forge's archive has a crc32 too, which clashes with zlib's unless that is linked first.
target_link_options(deps::elf INTERFACE LINKER:--undefined=crc32 ${GTIME_z_LIBRARY})
# Its libdwfl part is not used, and would need liblzma and libbz2 as well.
gtime_static_library(dw elfutils/libdw.h deps::elf Threads::Threads)

# conda-forge has these only as shared libraries.
foreach(name event ncursesw sqlite3)
  find_library(GTIME_${name}_LIBRARY NAMES lib${name}.a ${name} NAMES_PER_DIR)
endforeach()
find_library(GTIME_tinfo_LIBRARY NAMES libtinfo.a tinfow tinfo NAMES_PER_DIR)
gtime_require(GTIME_tinfo_LIBRARY libtinfo)
gtime_static_library(event event2/http.h)
gtime_static_library(ncursesw curses.h ${GTIME_tinfo_LIBRARY} ${CMAKE_DL_LIBS})
gtime_static_library(sqlite3 sqlite3.h Threads::Threads ${CMAKE_DL_LIBS} m)

# Only the driver's and NVTX's headers are used. scripts/build names the folder; the hints serve
# plain CMake, and pip, whose build requirements are in CMAKE_PREFIX_PATH.
# The simulated driver implements CUDA 13.0; what is built runs on older drivers all the same.
if(GTIME_CUDA)
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13/include OUTPUT_VARIABLE wheel_folders)
  find_path(GTIME_CUDA_INCLUDE_DIR cudaTypedefs.h NO_CMAKE_ENVIRONMENT_PATH
    HINTS ${wheel_folders} ${PROJECT_SOURCE_DIR}/.deps/cuda/nvidia/cu13/include
          ${PROJECT_SOURCE_DIR}/.deps/conda/targets/x86_64-linux/include
          $ENV{CUDA_HOME}/include $ENV{CUDA_PATH}/include /usr/local/cuda/include)
  if(NOT GTIME_CUDA_INCLUDE_DIR)
    message(FATAL_ERROR "CUDA's headers are missing; run scripts/setup build, or pass -DGTIME_CUDA=OFF")
  endif()
  file(STRINGS ${GTIME_CUDA_INCLUDE_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
  if(NOT cuda_version GREATER_EQUAL 13000)
    set(too_old ${GTIME_CUDA_INCLUDE_DIR}/cuda.h)
    unset(GTIME_CUDA_INCLUDE_DIR CACHE)
    message(FATAL_ERROR "${too_old} is older than CUDA 13.0; scripts/setup fetches a newer one")
  endif()
  if(NOT EXISTS ${GTIME_CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
    message(FATAL_ERROR "${GTIME_CUDA_INCLUDE_DIR} lacks nvtx3/; scripts/setup fetches it")
  endif()
  add_library(deps::cuda_headers INTERFACE IMPORTED)
  target_include_directories(deps::cuda_headers INTERFACE ${GTIME_CUDA_INCLUDE_DIR})
endif()

# LLVM's demangler is all in its headers. Before release 21 its printing cannot be changed.
set(demangler_header llvm/Demangle/ItaniumDemangle.h)
file(GLOB llvm_folders /usr/lib/llvm-2[1-9]/include)
find_path(GTIME_demangler_INCLUDE_DIR ${demangler_header}
  HINTS ${llvm_folders} PATHS ${PROJECT_SOURCE_DIR}/.deps/conda/include)
if(GTIME_demangler_INCLUDE_DIR)
  file(STRINGS ${GTIME_demangler_INCLUDE_DIR}/llvm/Config/llvm-config.h is_new_llvm
    REGEX "^#define LLVM_VERSION_MAJOR (2[1-9]|[3-9][0-9])")
endif()
if(NOT is_new_llvm)
  unset(GTIME_demangler_INCLUDE_DIR CACHE)
endif()
gtime_require(is_new_llvm "${demangler_header} of LLVM 21 or later")
set_property(GLOBAL APPEND PROPERTY GTIME_THIRD_PARTY_FILES ${GTIME_demangler_INCLUDE_DIR}/${demangler_header})
# Through a link, since the other headers in conda-forge's folder must not hide the machine's.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/demangler)
file(CREATE_LINK ${GTIME_demangler_INCLUDE_DIR}/llvm ${PROJECT_BINARY_DIR}/demangler/llvm SYMBOLIC)
add_library(deps::demangler INTERFACE IMPORTED)
target_include_directories(deps::demangler INTERFACE ${PROJECT_BINARY_DIR}/demangler)

if(GTIME_BUILD_TESTS)
  find_package(GTest REQUIRED)
endif()

# AMD's compiler and runtimes, which only the tests and the benchmark use. scripts/setup installs
# them. Each runtime that is found gets a folder, rocm/5 or rocm/6, to put in LD_LIBRARY_PATH, and is
# listed in GTIME_ROCM_RELEASES.

find_program(GTIME_HIPCC hipcc PATHS /usr/bin NO_DEFAULT_PATH)
find_path(GTIME_HSA_INCLUDE_DIR hsa/hsa_ext_amd.h)
find_library(GTIME_ROCM_5_LIBRARY libamdhip64.so.5)
find_library(GTIME_ROCM_6_LIBRARY libamdhip64.so.6 PATHS ${PROJECT_SOURCE_DIR}/.deps/rocm6/lib
  NO_DEFAULT_PATH)
find_library(GTIME_ROCRAND_LIBRARY librocrand.so.1)

# The tests know the ways of 5.2. conda-forge's compiler cannot link the system's libraries.
file(REAL_PATH ${GTIME_ROCM_5_LIBRARY} rocm_5_file)
set(has_rocm_5 FALSE)
if(GTIME_HIPCC AND GTIME_HSA_INCLUDE_DIR AND GTIME_ROCRAND_LIBRARY
   AND rocm_5_file MATCHES "so[.]5[.]2[.]" AND NOT CMAKE_CXX_COMPILER MATCHES "-conda-")
  set(has_rocm_5 TRUE)
endif()

set(GTIME_ROCM_RELEASES "")
set(folder ${PROJECT_BINARY_DIR}/rocm)
file(REMOVE_RECURSE ${folder})
if(has_rocm_5)
  file(MAKE_DIRECTORY ${folder}/5)
  file(CREATE_LINK ${GTIME_ROCM_5_LIBRARY} ${folder}/5/libamdhip64.so.5 SYMBOLIC)
  file(CREATE_LINK ${GTIME_ROCRAND_LIBRARY} ${folder}/librocrand.so.1 SYMBOLIC)
  list(APPEND GTIME_ROCM_RELEASES 5)
  if(GTIME_ROCM_6_LIBRARY)
    # The whole folder, because this runtime finds its own libraries beside itself.
    cmake_path(GET GTIME_ROCM_6_LIBRARY PARENT_PATH libraries)
    file(CREATE_LINK ${libraries} ${folder}/6 SYMBOLIC)
    list(APPEND GTIME_ROCM_RELEASES 6)
  endif()
endif()
message(STATUS "ROCm releases for the tests: ${GTIME_ROCM_RELEASES}")

# What the tests on a real GPU need from the CUDA Toolkit. Without it they fail and say so.
find_program(GTIME_NVCC nvcc HINTS $ENV{CUDA_HOME}/bin /usr/local/cuda/bin)
if(NOT GTIME_NVCC)
  message(STATUS "No nvcc: tests/gpu and the CUPTI rows of the benchmark are left out")
  return()
endif()
file(REAL_PATH ${GTIME_NVCC} toolkit)
cmake_path(GET toolkit PARENT_PATH toolkit)
cmake_path(GET toolkit PARENT_PATH toolkit)

# Built as a user would build it: plain nvcc, stripped.
function(gtime_nvcc_program name)
  set(program ${PROJECT_BINARY_DIR}/tests/${name})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/runtime_app.cu)
  add_custom_command(OUTPUT ${program} DEPENDS ${source}
    COMMAND ${GTIME_NVCC} ${source} -o ${program} -Xlinker -s -Xcompiler -Wall,-Werror ${ARGN})
  add_custom_target(${name} ALL DEPENDS ${program})
endfunction()
gtime_nvcc_program(runtime_app_static)
gtime_nvcc_program(runtime_app_shared --cudart shared)
gtime_nvcc_program(runtime_app_per_thread --default-stream per-thread)

function(gtime_nvcc_source_program name source)
  set(program ${PROJECT_BINARY_DIR}/tests/${name})
  cmake_path(GET source PARENT_PATH folder)
  file(GLOB headers ${folder}/*.cuh)
  add_custom_command(OUTPUT ${program} DEPENDS ${source} ${headers} ${GTIME_TIMER_HEADERS}
    COMMAND ${GTIME_NVCC} ${source} -o ${program} -I${PROJECT_SOURCE_DIR}/src/include
            -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror ${ARGN})
  add_custom_target(${name} ALL DEPENDS ${program})
endfunction()
gtime_nvcc_source_program(timer_app ${CMAKE_CURRENT_SOURCE_DIR}/timer_app.cu)
gtime_nvcc_source_program(timer_example_nvcc ${GTIME_TIMER_EXAMPLE}
  -std=c++14 --default-stream per-thread)
gtime_nvcc_source_program(origins_app ${CMAKE_CURRENT_SOURCE_DIR}/origins_app.cu -g -O2)
find_library(GTIME_CUBLAS_LIBRARY cublas PATHS ${toolkit}/lib64 NO_DEFAULT_PATH)
if(GTIME_CUBLAS_LIBRARY)
  gtime_nvcc_source_program(blas_app ${CMAKE_CURRENT_SOURCE_DIR}/blas_app.cu
    -std=c++17 -lcublas -lcublasLt)
endif()
gtime_nvcc_source_program(streams_app ${CMAKE_CURRENT_SOURCE_DIR}/streams_app/main.cu
  -std=c++17 -O2 -arch=sm_90 -Xlinker -s)
gtime_nvcc_source_program(running_app ${CMAKE_CURRENT_SOURCE_DIR}/running_app.cu
  -std=c++20 -O2 -arch=sm_90 -Xlinker -s)

gtime_nvcc_source_program(cuda_faults ${PROJECT_SOURCE_DIR}/bench/faults/cuda_faults.cu
  -std=c++17 -g -O2 -arch=sm_90)

find_path(GTIME_CUPTI_INCLUDE_DIR cupti.h HINTS ${toolkit}/include ${toolkit}/extras/CUPTI/include)
find_library(GTIME_CUPTI_LIBRARY cupti HINTS ${toolkit}/lib64 ${toolkit}/extras/CUPTI/lib64)
if(GTIME_CUPTI_INCLUDE_DIR AND GTIME_CUPTI_LIBRARY)
  add_library(cupti_tracer SHARED cupti_tracer.cpp)
  target_include_directories(cupti_tracer SYSTEM PRIVATE ${GTIME_CUPTI_INCLUDE_DIR} ${toolkit}/include)
  target_link_libraries(cupti_tracer PRIVATE ${GTIME_CUPTI_LIBRARY})
  target_link_options(cupti_tracer PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(cupti_tracer PROPERTIES
    CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtime_link_standalone(cupti_tracer)
endif()

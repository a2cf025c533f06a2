# Programs that use <gtime/timer.hpp>. Each holds several backends, and nothing is inlined, so a
# function that had two meanings would fail their scenarios.

function(gtime_timer_objects target)
  cmake_parse_arguments(ARG "" "" "SOURCES;DEFINES" ${ARGN})
  add_library(${target} OBJECT ${ARG_SOURCES})
  target_compile_definitions(${target} PRIVATE ${ARG_DEFINES})
  target_compile_options(${target} PRIVATE -O0 -Wpedantic)
  target_link_libraries(${target} PRIVATE gtime::timer deps::cuda_headers)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 17)
endfunction()

gtime_timer_objects(timer_cuda SOURCES cuda_runtime.cpp vendor_cuda.cpp scenarios.cpp
  DEFINES GTIME_TIMER_CUDA EXPECTED_BACKEND=cuda)
gtime_test_program(timer_scenarios LINKS timer_cuda e2e_main e2e_gpu)
if(GTIME_SANITIZE)
  return()
endif()

gtime_timer_objects(timer_host SOURCES scenarios.cpp DEFINES GTIME_TIMER_CUDA=0 EXPECTED_BACKEND=host)
gtime_timer_objects(timer_cuda_per_thread SOURCES per_thread.cpp
  DEFINES GTIME_TIMER_CUDA CUDA_API_PER_THREAD_DEFAULT_STREAM)
target_link_libraries(timer_scenarios PRIVATE timer_host timer_cuda_per_thread)
if(NOT GTIME_ROCM_RELEASES)
  return()
endif()

function(gtime_timer_hipcc output source)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} expect.hpp vendor.hpp ${GTIME_TIMER_HEADERS}
    COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd
            ${GTIME_HIPCC} --offload-arch=gfx90a -Wall -Wextra -Werror -fPIC ${ARGN}
            -I${PROJECT_SOURCE_DIR}/src/include -I${CMAKE_CURRENT_SOURCE_DIR}/..
            -c ${source} -o ${output})
endfunction()
set(scenarios ${CMAKE_CURRENT_BINARY_DIR}/scenarios_hip.o)
set(example ${CMAKE_CURRENT_BINARY_DIR}/example_hip.o)
gtime_timer_hipcc(${scenarios} ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.cpp
  -std=c++17 -O0 --cuda-host-only -DEXPECTED_BACKEND=hip)
# In hipcc's default language, C++11, as the manual builds it.
gtime_timer_hipcc(${example} ${GTIME_TIMER_EXAMPLE} -O1)
add_custom_target(timer_hipcc_objects DEPENDS ${scenarios} ${example})

gtime_timer_objects(timer_hip_vendor SOURCES vendor_hip.cpp DEFINES __HIP_PLATFORM_AMD__)
gtime_timer_objects(timer_hip_per_thread SOURCES per_thread.cpp
  DEFINES GTIME_TIMER_HIP HIP_API_PER_THREAD_DEFAULT_STREAM)

foreach(release ${GTIME_ROCM_RELEASES})
  add_executable(timer_scenarios_${release} ${scenarios})
  target_link_libraries(timer_scenarios_${release} PRIVATE
    timer_host timer_hip_per_thread timer_hip_vendor hip_support e2e_main
    ${PROJECT_BINARY_DIR}/tests/programs/hip/kernels.o)
  add_executable(timer_example_${release} ${example})
  foreach(program timer_scenarios_${release} timer_example_${release})
    set_target_properties(${program} PROPERTIES LINKER_LANGUAGE CXX)
    gtime_hip_binary(${program} ${release})
    add_dependencies(${program} timer_hipcc_objects)
  endforeach()
endforeach()

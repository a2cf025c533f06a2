# Real HIP programs, for each of AMD's runtimes that is installed.

# Debian's hipcc knows no newer data-centre card.
function(gtime_hipcc output)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels.hip)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} kernels.hpp
    COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd
            ${GTIME_HIPCC} --offload-arch=gfx90a -std=c++17 -O1 -Wall -Werror ${ARGN} ${source} -o ${output})
endfunction()
set(usual ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
set(per_thread ${CMAKE_CURRENT_BINARY_DIR}/kernels_per_thread.o)
set(code_object ${PROJECT_BINARY_DIR}/tests/hip_kernels.co)
gtime_hipcc(${usual} -c -fPIC -Xarch_host -g)
gtime_hipcc(${per_thread} -c -fPIC -fgpu-default-stream=per-thread)
gtime_hipcc(${code_object} --genco)
add_custom_target(hip_kernels DEPENDS ${usual} ${per_thread} ${code_object})

add_library(hip_scenario_objects OBJECT
  captures.cpp entry_points.cpp errors.cpp graphs.cpp life.cpp streams.cpp timestamps.cpp
  tracer.cpp transfers.cpp)
add_library(hip_support OBJECT support.cpp)
foreach(target hip_scenario_objects hip_support)
  target_compile_definitions(${target} PRIVATE __HIP_PLATFORM_AMD__)
  target_link_libraries(${target} PRIVATE gtime_hip_abi)
endforeach()

function(gtime_hip_binary target release)
  gtime_test_binary(${target})
  target_link_libraries(${target} PRIVATE ${GTIME_ROCM_${release}_LIBRARY})
  # ROCm 6 needs a newer C++ library than the linker has, and brings it along.
  target_link_options(${target} PRIVATE LINKER:--allow-shlib-undefined)
  add_dependencies(${target} hip_kernels gtime_sim_hsa)
endfunction()

foreach(release ${GTIME_ROCM_RELEASES})
  add_executable(hip_scenarios_${release} ${usual} ${per_thread})
  target_link_libraries(hip_scenarios_${release} PRIVATE e2e_main hip_scenario_objects hip_support)
  gtime_hip_binary(hip_scenarios_${release} ${release})

  # Two plugins that are laid out alike, and whose kernels have other names.
  foreach(kind usual per_thread)
    add_library(hip_plugin_${kind}_${release} MODULE ${${kind}})
    set_target_properties(hip_plugin_${kind}_${release} PROPERTIES LINKER_LANGUAGE CXX)
    gtime_hip_binary(hip_plugin_${kind}_${release} ${release})
  endforeach()
endforeach()

# The simulated CUDA driver. The demo runs on it, so it is built even without the tests.

# AddressSanitizer here catches a bad pointer from the shim. The other would check only the simulator.
if(GTIME_SANITIZE)
  add_compile_options(-fno-sanitize=undefined)
endif()

add_library(gtime_sim_cuda_objects OBJECT
  cuda/capture.cpp
  cuda/clock.cpp
  cuda/contexts.cpp
  cuda/controls.cpp
  cuda/devices.cpp
  cuda/effects.cpp
  cuda/errors.cpp
  cuda/events.cpp
  cuda/graph_edges.cpp
  cuda/graph_nodes.cpp
  cuda/graph_plans.cpp
  cuda/graph_replays.cpp
  cuda/graph_updates.cpp
  cuda/graphs.cpp
  cuda/green_contexts.cpp
  cuda/holds.cpp
  cuda/host_waits.cpp
  cuda/launches.cpp
  cuda/memory.cpp
  cuda/modules.cpp
  cuda/node_parameters.cpp
  cuda/proc_address.cpp
  cuda/ptx.cpp
  cuda/schedule.cpp
  cuda/stamps.cpp
  cuda/state.cpp
  cuda/streams.cpp
  cuda/submission.cpp)
# Makes cuda.h declare every ABI of a call under its exported name.
target_compile_definitions(gtime_sim_cuda_objects PUBLIC __CUDA_API_VERSION_INTERNAL)
# For the declarations of the calls that cuda.h may lack.
target_include_directories(gtime_sim_cuda_objects PUBLIC ${PROJECT_SOURCE_DIR}/interposer)
target_link_libraries(gtime_sim_cuda_objects PUBLIC
  deps::cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
# ThreadSanitizer would make its calls too slow for a gate. It is told of the simulator's lock.
target_compile_options(gtime_sim_cuda_objects PUBLIC -fno-sanitize=thread)
set_target_properties(gtime_sim_cuda_objects PROPERTIES CXX_VISIBILITY_PRESET hidden)

# Builds FOLDER/libcuda.so.1, with the entry points of CUDA VERSION and none newer.
function(gtime_simulated_driver target version folder)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/cuda/exports.map)
  add_library(${target} SHARED cuda/exports.cpp)
  target_compile_definitions(${target} PRIVATE GTIME_SIM_DRIVER_VERSION=${version})
  target_link_libraries(${target} PRIVATE gtime_sim_cuda_objects)
  # -Bsymbolic: cuGetProcAddress must hand out these functions, not a preloaded library's.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:-Bsymbolic LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder} LINK_DEPENDS ${exports})
  gtime_link_standalone(${target})
endfunction()

gtime_simulated_driver(gtime_sim_cuda 13000 ${PROJECT_BINARY_DIR}/sim)

if(GTIME_BUILD_TESTS)
  gtime_simulated_driver(gtime_sim_cuda_old 11040 ${PROJECT_BINARY_DIR}/sim/old)
  gtime_simulated_driver(gtime_sim_cuda_new 13050 ${PROJECT_BINARY_DIR}/sim/new)
  add_subdirectory(hip7)

  # In a folder of its own, so that only a test that asks for it finds it.
  add_library(gtime_sim_nvml SHARED nvml/nvml.cpp)
  target_include_directories(gtime_sim_nvml PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  set_target_properties(gtime_sim_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
    CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/nvml)
  gtime_link_standalone(gtime_sim_nvml)
endif()

if(GTIME_ROCM_RELEASES)
  add_subdirectory(hsa)
endif()

if(GTIME_BUILD_TESTS AND NOT GTIME_SANITIZE)
  add_executable(driver_conformance
    conformance/capture_test.cpp
    conformance/context_test.cpp
    conformance/fixture.cpp
    conformance/graph_fixture.cpp
    conformance/graph_simulator_test.cpp
    conformance/graph_support_test.cpp
    conformance/graph_test.cpp
    conformance/graph_update_test.cpp
    conformance/launch_test.cpp
    conformance/queue_test.cpp
    conformance/simulator_test.cpp
    conformance/stamp_simulator_test.cpp
    conformance/stamp_test.cpp
    conformance/stamps.cpp
    conformance/value_wait_test.cpp)
  # For the PTX of gtime's own kernels.
  target_include_directories(driver_conformance PRIVATE ${PROJECT_SOURCE_DIR}/interposer)
  target_compile_definitions(driver_conformance PRIVATE CUDA_ENABLE_DEPRECATED)
  target_compile_options(driver_conformance PRIVATE -O1)
  target_link_libraries(driver_conformance PRIVATE
    gtime_gpu gtime_sim_cuda deps::cuda_headers GTest::gtest_main ${CMAKE_DL_LIBS})
  add_dependencies(driver_conformance gtime_sim_cuda_old)
  # With no run path, the same binary finds the real driver on a machine that has one.
  set_target_properties(driver_conformance PROPERTIES
    SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtime_link_standalone(driver_conformance)
endif()

# The programs that tests/e2e runs, on the simulated driver and on a real one.

function(gtime_test_binary target)
  # With no run path, the same binary finds the real driver on a machine that has one.
  set_target_properties(${target} PROPERTIES
    SKIP_BUILD_RPATH ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${target} PRIVATE deps::cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
  # Lazy, so that a program starts on an old driver that lacks some of its imports.
  target_link_options(${target} PRIVATE LINKER:-z,lazy)
  gtime_link_standalone(${target})
  add_dependencies(e2e_programs ${target})
endfunction()

function(gtime_test_program target)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${target} ${ARG_SOURCES})
  target_link_libraries(${target} PRIVATE ${ARG_LINKS})
  gtime_test_binary(${target})
endfunction()

function(gtime_test_library target)
  add_library(${target} MODULE libraries/${target}.cpp)
  target_link_libraries(${target} PRIVATE ${ARGN})
  # The static libraries' unique symbols would keep it from being unloaded.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  gtime_test_binary(${target})
endfunction()

add_custom_target(e2e_programs)
add_dependencies(e2e_programs gtime_sim_cuda_old gtime_sim_cuda_new)

add_library(e2e_main OBJECT support/scenario.cpp)
add_library(e2e_gpu STATIC support/gpu.cpp)
target_link_libraries(e2e_gpu PUBLIC gtime_sim_cuda deps::cuda_headers PRIVATE gtime_gpu)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

gtime_test_program(scenarios LINKS e2e_main e2e_gpu SOURCES
  scenarios/capture.cpp
  scenarios/capture_ends.cpp
  scenarios/contexts.cpp
  scenarios/handles.cpp
  scenarios/launches.cpp
  scenarios/patterns.cpp
  scenarios/processes.cpp
  scenarios/resources.cpp
  scenarios/script.cpp
  scenarios/streams.cpp
  scenarios/sudden_ends.cpp
  scenarios/process_changes.cpp)
# pthread_exit unwinds with the shared libgcc, and aborts in a frame that uses a static one.
target_link_libraries(scenarios PRIVATE gcc_s)
target_include_directories(scenarios PRIVATE ${PROJECT_SOURCE_DIR}/tests)

# Apart from the scenarios, because it takes the address of calls that an old driver lacks.
gtime_test_program(entry_points LINKS e2e_main e2e_gpu SOURCES
  entry_points/captures.cpp
  entry_points/launches.cpp
  entry_points/newer_calls.cpp
  entry_points/routes.cpp
  entry_points/stream_commands.cpp
  entry_points/transfers.cpp)
# Makes cuda.h declare every ABI of a call under its exported name.
target_compile_definitions(entry_points PRIVATE __CUDA_API_VERSION_INTERNAL CUDA_ENABLE_DEPRECATED)
target_include_directories(entry_points PRIVATE ${PROJECT_SOURCE_DIR}/interposer)

add_library(driverless_objects OBJECT driverless.cpp loader_threads.cpp)
gtime_test_program(driverless LINKS driverless_objects e2e_main)

gtime_test_library(plugin e2e_gpu)
gtime_test_library(forwarder)
# It is preloaded into gtime-run too, which may have no sanitizer.
target_compile_options(forwarder PRIVATE -fno-sanitize=all)
target_link_options(forwarder PRIVATE -fno-sanitize=all)
gtime_test_library(nvtx_tool)
gtime_test_library(nvtx_user)

add_subdirectory(hip7)
add_subdirectory(steps)
if(GTIME_ROCM_RELEASES)
  add_subdirectory(hip)

  add_library(hip_abi_checks OBJECT hip_abi/api_check.cpp hip_abi/program_api_check.cpp)
  target_compile_definitions(hip_abi_checks PRIVATE __HIP_PLATFORM_AMD__)
  target_link_libraries(hip_abi_checks PRIVATE gtime_hip_abi)
endif()
# Only the loader is tested under qemu.
if(NOT CMAKE_CROSSCOMPILING)
  gtime_test_program(running_jobs LINKS e2e_main e2e_gpu SOURCES running/driven.cpp running/stopped.cpp)
  add_subdirectory(graphs)
  add_subdirectory(stand_ins)
  add_subdirectory(timer)
endif()

# The sanitizers replace malloc, need dlsym before they have started, and cannot link statically.
if(NOT GTIME_SANITIZE)
  gtime_test_library(other_tool)
  gtime_test_library(namesakes)
  gtime_test_library(bare -nostartfiles)
  gtime_test_library(handler)
  gtime_test_library(worker e2e_gpu)
  gtime_test_library(joiner e2e_gpu)
  gtime_test_library(thrower)
  # As in an ordinary program, one unwinder serves it and its opener.
  target_link_libraries(thrower PRIVATE gcc_s)
  gtime_test_program(with_shared_unwinder LINKS driverless_objects e2e_main gcc_s)
  # The library that is opened needs late, which needs early.
  add_library(early SHARED libraries/early.cpp)
  add_library(late SHARED libraries/late.cpp)
  add_library(needs_late MODULE libraries/back.cpp)
  target_link_libraries(late PRIVATE early gtime_sim_cuda)
  target_link_libraries(needs_late PRIVATE -Wl,--no-as-needed late)
  foreach(target early late needs_late)
    gtime_test_binary(${target})
  endforeach()
  gtime_test_library(front)
  gtime_test_library(back)
  set_target_properties(back PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/siblings)
  foreach(target driverless front)
    set_target_properties(${target} PROPERTIES
      SKIP_BUILD_RPATH OFF BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/siblings)
  endforeach()
  gtime_test_library(tail_calls gtime_sim_hip7)
  add_library(tail_calls_bundled MODULE libraries/tail_calls.cpp)
  target_link_libraries(tail_calls_bundled PRIVATE gtime_sim_hip7_bundled)
  gtime_test_binary(tail_calls_bundled)

  gtime_test_program(call_counter SOURCES call_counter.cpp LINKS e2e_main e2e_gpu)
  set_target_properties(call_counter PROPERTIES ENABLE_EXPORTS ON)

  # What matters is each sanitizer's runtime, which hooks the loader too. Clang links it statically.
  gtime_test_program(with_asan LINKS driverless_objects e2e_main -fsanitize=address)
  gtime_test_program(with_static_asan LINKS driverless_objects e2e_main -fsanitize=address -static-libasan)
  gtime_test_program(with_tsan LINKS driverless_objects e2e_main -fsanitize=thread)

  gtime_test_program(static_program SOURCES static_program.cpp)
  target_link_options(static_program PRIVATE -static)

  function(gtime_shim_without vendor)
    set(GTIME_${vendor} OFF)
    gtime_shim(gtime_without_${vendor} tests)
  endfunction()
  gtime_shim_without(CUDA)
  gtime_shim_without(HIP)
endif()

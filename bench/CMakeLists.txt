set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_library(bench_support STATIC programs/support.cpp)
target_link_libraries(bench_support
  PUBLIC gtime_sim_cuda deps::cuda_headers Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE gtime_gpu)

foreach(program copy_cases cuda_launch_loop flood many_graphs one_launch soak spin_cases stream_loop)
  add_executable(${program} programs/${program}.cpp)
  target_link_libraries(${program} PRIVATE bench_support)
  # Linked against the simulator for its symbols only: with no run path it finds the real driver.
  set_target_properties(${program} PROPERTIES SKIP_BUILD_RPATH ON)
  gtime_link_standalone(${program})
endforeach()

add_library(bench_launch_loop STATIC programs/launch_loop.cpp)
target_link_libraries(bench_launch_loop PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(bench_launch_loop PUBLIC ${PROJECT_SOURCE_DIR}/interposer)
target_link_libraries(cuda_launch_loop PRIVATE bench_launch_loop)

add_executable(hip_launch_loop programs/hip_launch_loop.cpp)
target_link_libraries(hip_launch_loop PRIVATE bench_launch_loop gtime_gpu_hip)
gtime_link_standalone(hip_launch_loop)

foreach(program large_job large_run timeline_times)
  add_executable(${program} programs/${program}.cpp)
  target_link_libraries(${program} PRIVATE gtime_record_folder)
  gtime_link_standalone(${program})
endforeach()

gtime_shim(gtime_switched bench record_readings.cpp switch.cpp)

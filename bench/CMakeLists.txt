add_executable(launch_loop launch_loop.cpp)
target_link_libraries(launch_loop PRIVATE
  gtime_sim_cuda deps::cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
# Linked against the simulator for its symbols only: with no run path it finds the real driver.
set_target_properties(launch_loop PROPERTIES
  SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
gtime_link_standalone(launch_loop)

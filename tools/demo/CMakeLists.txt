add_executable(gtime_demo main.cpp)
# The simulated driver only supplies the symbols: with no run path, a real driver is found first.
target_link_libraries(gtime_demo PRIVATE gtime_gpu gtime_sim_cuda deps::cuda_headers)
# So that a finding has its line.
target_compile_options(gtime_demo PRIVATE -g)
set_target_properties(gtime_demo PROPERTIES
  OUTPUT_NAME gtime-demo
  SKIP_BUILD_RPATH ON
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/demo)
gtime_link_standalone(gtime_demo)

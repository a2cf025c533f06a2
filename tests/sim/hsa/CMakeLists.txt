# The simulated HSA library, on which AMD's own HIP runtime runs with no GPU.

add_library(gtime_sim_hsa SHARED
  agents.cpp
  executables.cpp
  memory.cpp
  queues.cpp
  signals.cpp
  timeline.cpp)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(gtime_sim_hsa PRIVATE Threads::Threads)
# nodelete: its threads outlive a runtime that is unloaded.
target_link_options(gtime_sim_hsa PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(gtime_sim_hsa PROPERTIES
  OUTPUT_NAME hsa-runtime64 SOVERSION 1 LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/hsa)
gtime_link_standalone(gtime_sim_hsa)

# The programs that run on the fake ROCm 7 runtime.

gtime_test_program(hip7_scenarios
  SOURCES graphs.cpp launches.cpp threads.cpp LINKS e2e_main gtime_sim_hip7)
gtime_test_program(hip7_plugin_host SOURCES plugin_host.cpp LINKS e2e_main)
add_dependencies(hip7_scenarios gtime_sim_hip7_incomplete)

# One plugin for each copy of the runtime.
add_library(hip7_plugin_objects OBJECT plugin.cpp)
target_link_libraries(hip7_plugin_objects PRIVATE gtime_sim_hip7)
set_target_properties(hip7_plugin_objects PROPERTIES CXX_VISIBILITY_PRESET hidden)
foreach(copy hip7 hip7_bundled)
  add_library(${copy}_plugin MODULE $<TARGET_OBJECTS:hip7_plugin_objects>)
  target_link_libraries(${copy}_plugin PRIVATE gtime_sim_${copy})
  gtime_test_binary(${copy}_plugin)
endforeach()

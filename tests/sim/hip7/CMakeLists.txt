# The fake ROCm 7 runtime. It needs no part of ROCm.

add_library(gtime_sim_hip7_objects OBJECT graphs.cpp kernels.cpp memory.cpp runtime.cpp streams.cpp)
target_include_directories(gtime_sim_hip7_objects PRIVATE ..)
target_link_libraries(gtime_sim_hip7_objects PRIVATE gtime_hip_abi)
# LeakSanitizer can crash on the dynamic thread-local storage of a library that was opened late.
target_compile_options(gtime_sim_hip7_objects PRIVATE -ftls-model=initial-exec)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS calls.inc)
file(STRINGS calls.inc calls REGEX "^CALL")

# Writes a version script with every call but WITHOUT.
function(gtime_hip7_exports path without)
  set(versions 4.2)
  set(names_4.2 "gtime_simulated_gpu; gtime_sim_kernels_run;")
  foreach(call IN LISTS calls)
    string(REGEX MATCH "\\(([A-Za-z0-9_]+), ([0-9.]+)," _ "${call}")
    if(NOT CMAKE_MATCH_1 STREQUAL without)
      list(APPEND versions ${CMAKE_MATCH_2})
      string(APPEND names_${CMAKE_MATCH_2} " ${CMAKE_MATCH_1};")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES versions)
  set(script "")
  foreach(version IN LISTS versions)
    string(APPEND script "hip_${version} { global: ${names_${version}} local: *; };\n")
  endforeach()
  file(CONFIGURE OUTPUT ${path} CONTENT "${script}")
endfunction()

# Builds sim/FOLDER/libamdhip64SUFFIX, which is also its soname.
function(gtime_hip7_runtime target folder suffix)
  cmake_parse_arguments(ARG "" "WITHOUT" "" ${ARGN})
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  gtime_hip7_exports(${exports} "${ARG_WITHOUT}")
  add_library(${target} SHARED $<TARGET_OBJECTS:gtime_sim_hip7_objects>)
  target_include_directories(${target} INTERFACE ..)
  target_link_libraries(${target} INTERFACE gtime_hip_abi)
  # -Bsymbolic: the lookups must hand out these functions, not a preloaded library's.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME amdhip64 SUFFIX ${suffix} LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/${folder})
  gtime_link_standalone(${target})
endfunction()

gtime_hip7_runtime(gtime_sim_hip7 hip7 .so.7)
gtime_hip7_runtime(gtime_sim_hip7_bundled hip7/bundled .so)
gtime_hip7_runtime(gtime_sim_hip7_incomplete hip7/incomplete .so.7 WITHOUT hipEventElapsedTime)

add_library(gtime_sim_roctx SHARED roctx.cpp)
target_include_directories(gtime_sim_roctx PUBLIC ..)
set_target_properties(gtime_sim_roctx PROPERTIES
  OUTPUT_NAME roctx64 SUFFIX .so.4 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/hip7)
gtime_link_standalone(gtime_sim_roctx)

add_library(gtime_gpu INTERFACE)
target_include_directories(gtime_gpu INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

gtime_folder(common STATIC
  SOURCES command_line.cpp shim.cpp
  USES gtime_report deps::cli11)

gtime_folder(doctor STATIC
  SOURCES cuda_backend.cpp examine.cpp json.cpp probe.cpp table.cpp workspace.cpp
  USES gtime_common gtime_gpu deps::cuda_headers ${CMAKE_DL_LIBS})

add_executable(gtime_run run/main.cpp run/preload.cpp run/program.cpp run/supervisor.cpp)
add_executable(gtime_cli gtime/doctor.cpp gtime/main.cpp gtime/report.cpp)
target_link_libraries(gtime_cli PRIVATE gtime_doctor)
set_target_properties(gtime_run PROPERTIES OUTPUT_NAME gtime-run)
set_target_properties(gtime_cli PROPERTIES OUTPUT_NAME gtime)
foreach(tool gtime_run gtime_cli)
  target_link_libraries(${tool} PRIVATE gtime_common)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  gtime_link_standalone(${tool})
endforeach()

gtime_folder(gpu INTERFACE USES gtime_hip_abi)
if(NOT GTIME_BUILD_COMMANDS)
  return()
endif()

gtime_folder(common STATIC
  SOURCES command_line.cpp program.cpp shim.cpp
  USES gtime_binary_elf gtime_report deps::cli11)

gtime_folder(doctor STATIC
  SOURCES examine.cpp json.cpp probe.cpp table.cpp workspace.cpp
  USES gtime_common gtime_gpu ${CMAKE_DL_LIBS})
if(GTIME_CUDA)
  target_sources(gtime_doctor PRIVATE doctor/cuda_backend.cpp)
  target_link_libraries(gtime_doctor PRIVATE deps::cuda_headers)
endif()
if(GTIME_HIP)
  add_library(gtime_gpu_hip STATIC gpu/hip_runtime.cpp gpu/spin_hip.cpp)
  target_link_libraries(gtime_gpu_hip PUBLIC gtime_gpu gtime_hip_abi ${CMAKE_DL_LIBS})
  target_sources(gtime_doctor PRIVATE doctor/hip_backend.cpp)
  target_link_libraries(gtime_doctor PRIVATE gtime_gpu_hip)
endif()

gtime_folder(inspect STATIC
  SOURCES json.cpp listing.cpp table.cpp
  USES gtime_binary_gpu gtime_common)

gtime_folder(top STATIC
  SOURCES frame.cpp screen.cpp snapshot.cpp terminfo.cpp
  USES gtime_common deps::ncursesw)

gtime_folder(serve STATIC
  SOURCES exposition.cpp gpu_metrics.cpp kernel_metrics.cpp rank_metrics.cpp scraper.cpp server.cpp
  USES gtime_common deps::event)

gtime_folder(manual STATIC
  SOURCES bash.cpp files.cpp fish.cpp man.cpp zsh.cpp
  USES gtime_common)

gtime_folder(nvml STATIC
  SOURCES api.cpp card.cpp launching_processes.cpp other_processes.cpp poller.cpp run_members.cpp
  USES gtime_record_folder ${CMAKE_DL_LIBS})

gtime_folder(recorder STATIC
  SOURCES close_run.cpp gpu_poller.cpp heartbeat.cpp open_run.cpp process_name.cpp
  USES gtime_common gtime_nvml)

gtime_folder(inject STATIC
  SOURCES injector.cpp remote_object.cpp remote_process.cpp
  USES gtime_os deps::dw)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(gtime_inject PRIVATE
    inject/loader_stub.S inject/loader_thread.cpp inject/safe_point.cpp inject/seccomp.cpp
    inject/stopped_thread.cpp)
endif()

gtime_folder(attach STATIC
  SOURCES attach.cpp connect.cpp connection.cpp prefetch.cpp process_files.cpp recording.cpp
    targets.cpp
  USES gtime_binary_elf gtime_inject gtime_record_attach gtime_recorder)

add_executable(gtime_run
  run/collector.cpp run/journal_set.cpp run/main.cpp run/older_glibc.cpp run/open_mpi.cpp
  run/output_of.cpp run/signal_receiver.cpp run/supervisor.cpp)
target_link_libraries(gtime_run PUBLIC gtime_record_journal gtime_recorder)
add_executable(gtime_cli
  gtime/attach.cpp gtime/diff.cpp gtime/doctor.cpp gtime/export.cpp gtime/export_formats.cpp gtime/inspect.cpp
  gtime/main.cpp gtime/named_run.cpp gtime/pause.cpp gtime/report.cpp gtime/serve.cpp
  gtime/top.cpp)
target_link_libraries(gtime_cli PUBLIC
  gtime_attach gtime_diff gtime_doctor gtime_export gtime_inspect gtime_manual gtime_serve gtime_top)
set_target_properties(gtime_run PROPERTIES OUTPUT_NAME gtime-run GTIME_FOLDER run)
set_target_properties(gtime_cli PROPERTIES OUTPUT_NAME gtime GTIME_FOLDER gtime)
foreach(tool gtime_run gtime_cli)
  # Public, and registered as a folder, for the check of its includes.
  target_link_libraries(${tool} PUBLIC gtime_common)
  set_property(GLOBAL APPEND PROPERTY GTIME_FOLDER_TARGETS ${tool})
  set_target_properties(${tool} PROPERTIES
    GTIME_ROOT ${CMAKE_CURRENT_SOURCE_DIR} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  gtime_link_standalone(${tool})
  if(GTIME_SANITIZE)
    target_sources(${tool} PRIVATE ${no_leak_check})
    # The sanitizers' tables would take half a million relocations at every start.
    target_link_options(${tool} PRIVATE -no-pie)
  endif()
endforeach()

function(gtime_shim_part name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND ${name}/)
  add_library(gtime_${name} OBJECT ${ARG_SOURCES})
  target_include_directories(gtime_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(gtime_${name} PUBLIC ${ARG_USES})
  set_target_properties(gtime_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  # A preloaded library's thread variables are in the static block: one instruction to reach.
  target_compile_options(gtime_${name} PRIVATE -ftls-model=initial-exec)
endfunction()

gtime_shim_part(loader
  SOURCES dlsym.cpp dlsym_entry.S hook.cpp real_symbols.cpp
  USES ${CMAKE_DL_LIBS})
# A sanitizer calls dlsym while it starts, before instrumented code can run.
target_compile_options(gtime_loader PRIVATE -fno-sanitize=all)

gtime_shim_part(core
  SOURCES catalog.cpp context.cpp device_clock.cpp drainer.cpp event_pool.cpp launch.cpp
          ledger.cpp manners.cpp outbox.cpp pair_reader.cpp publisher.cpp session.cpp
          site_cache.cpp startup.cpp stream_turn.cpp teardown.cpp tick_clock.cpp worker.cpp
  USES gtime_config gtime_record gtime_stats Threads::Threads)

gtime_shim_part(cuda
  SOURCES driver.cpp handle_names.cpp hooks.cpp
  USES gtime_core gtime_loader deps::cuda_headers)
# Shows every ABI of each driver function under its own name.
target_compile_definitions(gtime_cuda PUBLIC __CUDA_API_VERSION_INTERNAL)

gtime_shim_part(process
  SOURCES life.cpp terminate.cpp
  USES gtime_core gtime_loader)

add_library(gtime SHARED vendors.cpp)
target_link_libraries(gtime PRIVATE gtime_core gtime_cuda gtime_loader gtime_process)
target_link_options(gtime PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--exclude-libs,ALL LINKER:-z,nodelete LINKER:-z,now LINKER:-z,defs)
set_target_properties(gtime PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
gtime_link_standalone(gtime)

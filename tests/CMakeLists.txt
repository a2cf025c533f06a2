gtime_compile_files_together()

add_subdirectory(sim)

if(GTIME_BUILD_TESTS)
  include(${PROJECT_SOURCE_DIR}/cmake/timer_example.cmake)
  add_subdirectory(binaries)
  add_subdirectory(unit)
  add_subdirectory(programs)
  if(NOT GTIME_SANITIZE)
    add_subdirectory(gpu)
  endif()
endif()

add_subdirectory(sim)

if(GTIME_BUILD_TESTS)
  add_subdirectory(unit)
  add_subdirectory(programs)
  if(NOT GTIME_SANITIZE)
    add_subdirectory(gpu)
  endif()
endif()

# The package finds the commands in a folder above it, so a build has its own copy.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} gtime/*.py gtime/py.typed)
set(copies "")
foreach(source ${sources})
  set(copy ${PROJECT_BINARY_DIR}/lib/python/${source})
  add_custom_command(OUTPUT ${copy}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${copy}
    DEPENDS ${source}
    VERBATIM)
  list(APPEND copies ${copy})
endforeach()
add_custom_target(gtime_python ALL DEPENDS ${copies})

# Where Debian's Python looks within /usr. The wheel has it as its package instead.
install(FILES ${sources} DESTINATION lib/python3/dist-packages/gtime COMPONENT python)

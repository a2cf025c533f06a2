# Puts the example of docs/reference/timer.md in GTIME_TIMER_EXAMPLE, so that the tests compile
# that very text.

set(page ${PROJECT_SOURCE_DIR}/docs/reference/timer.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
if(NOT text MATCHES "```cpp\n([^`]*)```")
  message(FATAL_ERROR "${page} has no example")
endif()
set(GTIME_TIMER_EXAMPLE ${PROJECT_BINARY_DIR}/tests/timer_example.cu)
file(CONFIGURE OUTPUT ${GTIME_TIMER_EXAMPLE} CONTENT "@CMAKE_MATCH_1@" @ONLY)

# For the commands that run hipcc and nvcc to depend on.
file(GLOB_RECURSE GTIME_TIMER_HEADERS ${PROJECT_SOURCE_DIR}/src/include/*.hpp)

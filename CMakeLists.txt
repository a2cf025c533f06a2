cmake_minimum_required(VERSION 3.22)
project(gtime VERSION 0.1.0 LANGUAGES CXX ASM)

option(GTIME_BUILD_TESTS "Build the tests and the benchmark" ON)
option(GTIME_WERROR "Treat compiler warnings as errors" OFF)
set(GTIME_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(src)
add_subdirectory(interposer)
add_subdirectory(tools)
add_subdirectory(tests)
add_subdirectory(tools/demo)
if(GTIME_BUILD_TESTS AND NOT GTIME_SANITIZE)
  add_subdirectory(bench)
endif()

cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(gtime ${WANTED_VERSION} REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE gtime::timer)

# Another project can add this folder alone, without any of gtime's dependencies.

add_library(gtime_timer INTERFACE)
add_library(gtime::timer ALIAS gtime_timer)
target_include_directories(gtime_timer INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(gtime_timer INTERFACE cxx_std_11)

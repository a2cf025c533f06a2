# The headers that nearly every target of the product includes, parsed once for all of them.

# GCC takes a precompiled header only with the options that it was made with.
set(precompiled_options -pthread)
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "(^|/)ccache$" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Without these, ccache leaves alone whatever uses a precompiled header.
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros)
  list(APPEND precompiled_options -fpch-preprocess)
endif()

add_library(gtime_precompiled OBJECT ${fmt_source})
target_link_libraries(gtime_precompiled PRIVATE deps::fmt)
target_compile_options(gtime_precompiled PRIVATE ${precompiled_options})
target_precompile_headers(gtime_precompiled PRIVATE
  <algorithm> <array> <atomic> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex>
  <optional> <set> <span> <string> <thread> <unordered_map> <vector> <fmt/format.h> <fmt/ranges.h>)

function(gtime_use_precompiled target)
  target_precompile_headers(${target} REUSE_FROM gtime_precompiled)
  target_compile_options(${target} PRIVATE ${precompiled_options})
endfunction()

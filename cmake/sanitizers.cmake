# A build with GTIME_SANITIZE. Instrumented code is slow to compile, so little is compiled twice.

add_compile_options(-fsanitize=${GTIME_SANITIZE} -fno-sanitize-recover=all -Og -g1
                    -fno-omit-frame-pointer)
add_link_options(-fsanitize=${GTIME_SANITIZE})
# These warn falsely at -Og. The plain build has them.
add_compile_options(-Wno-mismatched-new-delete -Wno-maybe-uninitialized)

add_library(gtime_precompiled OBJECT ${fmt_source})
target_link_libraries(gtime_precompiled PRIVATE deps::fmt)
target_precompile_headers(gtime_precompiled PRIVATE <algorithm> <atomic> <chrono> <filesystem>
  <functional> <map> <memory> <mutex> <optional> <thread> <vector> <fmt/format.h>)

# For the commands, whose memory goes when they end. Looking for leaks takes longer than they do.
set(no_leak_check ${PROJECT_BINARY_DIR}/no_leak_check.cpp)
file(CONFIGURE OUTPUT ${no_leak_check} CONTENT "extern \"C\" int __lsan_is_turned_off() { return 1; }\n")

# For code that neither decodes binary files nor runs in a user's program. These checks take a third
# of its time to compile.
function(gtime_sanitize_less)
  gtime_compile_with(-fno-sanitize=alignment,nonnull-attribute,null,object-size,pointer-overflow,vptr
                     ${ARGN})
endfunction()

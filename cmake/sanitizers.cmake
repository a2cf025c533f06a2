# A build with GTIME_SANITIZE. Instrumented code is slow to compile, so little is compiled twice.

add_compile_options(-fsanitize=${GTIME_SANITIZE} -fno-sanitize-recover=all -Og -g1
                    -fno-omit-frame-pointer)
add_link_options(-fsanitize=${GTIME_SANITIZE})
# These warn falsely at -Og. The plain build has them.
add_compile_options(-Wno-mismatched-new-delete -Wno-maybe-uninitialized)

set(fmt_source ${PROJECT_BINARY_DIR}/fmt.cpp)
file(CONFIGURE OUTPUT ${fmt_source} CONTENT "#include <fmt/format.h>\n")

# fmt once, and not in every file that uses it. Distributions ship neither its sources nor an
# archive, but these flags make the compiler emit all that its headers define.
add_library(gtime_fmt STATIC ${fmt_source})
target_include_directories(gtime_fmt SYSTEM PRIVATE ${GTIME_fmt_INCLUDE_DIR})
target_compile_options(gtime_fmt PRIVATE -DFMT_HEADER_ONLY -fkeep-inline-functions -O0)
target_link_libraries(deps::fmt INTERFACE gtime_fmt)

add_library(gtime_precompiled OBJECT ${fmt_source})
target_link_libraries(gtime_precompiled PRIVATE deps::fmt)
target_precompile_headers(gtime_precompiled PRIVATE <algorithm> <atomic> <chrono> <filesystem>
  <functional> <map> <memory> <mutex> <optional> <thread> <vector> <fmt/format.h>)

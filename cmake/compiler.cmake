set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# A finished build is copied to GPU machines, so nothing in it may name its own location.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12.4)
  # conda-forge's 12.4 warns falsely where a vector is assigned one element, and Ubuntu 24.04's 13
  # inside its fmt 9.
  add_compile_options(-Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Collecting its garbage less often saves the compiler a twelfth of its time, for 200 MB more.
  add_compile_options(--param=ggc-min-heapsize=1000000)
endif()
if(GTIME_WERROR)
  add_compile_options(-Werror)
endif()

# Files that are compiled together share their headers and templates, which halves the build. It is
# always a whole target, so that a new file cannot make two old ones clash.
set(CMAKE_UNITY_BUILD ${GTIME_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Makes a binary need glibc alone. The sanitizers' runtimes bring their own shared libstdc++.
function(gtime_link_standalone target)
  if(NOT GTIME_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endfunction()

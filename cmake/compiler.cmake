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

# Gives the option to those of the targets that this build has.
function(gtime_compile_with option)
  foreach(target ${ARGN})
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE ${option})
    endif()
  endforeach()
endfunction()

# For code that runs once for each command or row, and so gains little. It compiles a third faster.
function(gtime_optimize_less)
  gtime_compile_with($<$<CONFIG:Release>:-O1> ${ARGN})
endfunction()

# Makes the library gtime_NAME from the folder NAME. What it may use is what it links.
function(gtime_folder name type)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND ${name}/)
  add_library(gtime_${name} ${type} ${ARG_SOURCES})
  target_include_directories(gtime_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(gtime_${name} PUBLIC ${ARG_USES})
  set_target_properties(gtime_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  if(GTIME_SANITIZE)
    target_precompile_headers(gtime_${name} REUSE_FROM gtime_precompiled)
  endif()
endfunction()

# Gives the library gtime_FOLDER the header NAME.inc, with the files' text as one string literal.
function(gtime_embed folder name)
  set(text "")
  foreach(file ${ARGN})
    file(READ ${folder}/${file} piece)
    string(APPEND text "${piece}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${file})
  endforeach()
  set(headers ${PROJECT_BINARY_DIR}/embedded)
  file(CONFIGURE OUTPUT ${headers}/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(gtime_${folder} PRIVATE ${headers})
endfunction()

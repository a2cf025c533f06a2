# Programs and libraries for `gtime inspect`, each holding the samples. Nothing runs them.

# Without the sanitizers, so that they are the same in every build.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/holders)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/holders)

file(GLOB samples samples/*)
add_library(held_samples OBJECT holder.S)
target_include_directories(held_samples PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(holder.S PROPERTIES OBJECT_DEPENDS "${samples}")

add_library(holder_library SHARED $<TARGET_OBJECTS:held_samples>)
set_target_properties(holder_library PROPERTIES OUTPUT_NAME holder LINKER_LANGUAGE CXX)

# The rest link NVIDIA's runtime, which is here only for this machine's processor.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

function(gtime_holder name)
  add_executable(holder_${name} holder.cpp)
  target_link_libraries(holder_${name} PRIVATE held_samples ${ARGN})
  target_link_options(holder_${name} PRIVATE -s LINKER:--allow-shlib-undefined)
  set_target_properties(holder_${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()

# Every package of NVIDIA's headers has its runtime beside them.
set(beside_headers ${GTIME_CUDA_INCLUDE_DIR}/../lib ${GTIME_CUDA_INCLUDE_DIR}/../lib64)
find_library(GTIME_STATIC_CUDART libcudart_static.a HINTS ${beside_headers} REQUIRED)
find_library(GTIME_SHARED_CUDART NAMES libcudart.so.13 libcudart.so HINTS ${beside_headers} REQUIRED)
gtime_holder(static_cudart ${GTIME_STATIC_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)
gtime_holder(shared_cudart ${GTIME_SHARED_CUDART})

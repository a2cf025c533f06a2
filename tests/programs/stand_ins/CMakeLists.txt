# Stand-ins for cuBLAS, NCCL and libtorch, and a program that calls the first two. They are in a
# folder of their own, so that only a test that asks for them finds them.

# The arguments after the name say what it links to.
function(gtime_stand_in name)
  add_library(stand_in_${name} SHARED ${name}.cpp)
  target_include_directories(stand_in_${name} PUBLIC ${PROJECT_SOURCE_DIR}/interposer)
  target_link_libraries(stand_in_${name} ${ARGN})
  target_link_options(stand_in_${name} PRIVATE LINKER:--exclude-libs,ALL)
  gtime_test_binary(stand_in_${name})
  set_target_properties(stand_in_${name} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_ins)
endfunction()

foreach(name cublas nccl torch_cpu)
  gtime_stand_in(${name} PRIVATE e2e_gpu)
endforeach()
# Its functions must keep their frames, as PyTorch's do.
target_compile_options(stand_in_torch_cpu PRIVATE -O0)

gtime_test_program(library_calls SOURCES library_calls.cpp
  LINKS e2e_main e2e_gpu stand_in_cublas stand_in_nccl)

# And for AMD's, on the fake ROCm 7 runtime. hipBLAS calls rocBLAS, and that calls hipBLASLt.
foreach(name hipblaslt rocblas hipblas rccl)
  gtime_stand_in(${name} PUBLIC gtime_sim_hip7)
endforeach()
target_link_libraries(stand_in_rocblas PUBLIC stand_in_hipblaslt)
target_link_libraries(stand_in_hipblas PUBLIC stand_in_rocblas)

gtime_test_program(rocm_library_calls SOURCES rocm_library_calls.cpp
  LINKS e2e_main stand_in_hipblas stand_in_rccl)
